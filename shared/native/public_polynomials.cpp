// Expands the public polynomials as docs/matrix-pir.md specifies. SEAL supplies only the standard hash.
#include "shared/native/public_polynomials.h"

#include <seal/util/fips202.h>

#include <cstring>
#include <string_view>

#include "shared/native/parameters.h"

namespace sotto {
namespace {

constexpr std::string_view kLabel = "sotto/matrix-pir/v1/public-polynomial";
constexpr std::size_t kCandidateBytes = 5;
constexpr std::uint64_t kCandidateMask = (std::uint64_t{1} << kModulusBits) - 1;

}  // namespace

std::vector<std::uint64_t> publicPolynomial(PolynomialKind kind, std::uint32_t index) {
  std::vector<std::uint8_t> seed(kLabel.begin(), kLabel.end());
  seed.push_back(static_cast<std::uint8_t>(kind));
  for (int shift = 0; shift < 32; shift += 8) {
    seed.push_back(static_cast<std::uint8_t>(index >> shift));
  }

  std::vector<std::uint64_t> coefficients;
  coefficients.reserve(kDegree);
  std::vector<std::uint8_t> stream;
  // A longer SHAKE output begins with the shorter one, so after a rejection (one polynomial in 512) the
  // stream is simply made again with as many more candidates as are missing.
  while (coefficients.size() < kDegree) {
    const std::size_t used = stream.size();
    stream.resize(used + ((kDegree - coefficients.size()) * kCandidateBytes));
    shake256(stream.data(), stream.size(), seed.data(), seed.size());
    for (std::size_t at = used; at < stream.size(); at += kCandidateBytes) {
      std::uint64_t candidate = 0;
      std::memcpy(&candidate, &stream[at], kCandidateBytes);
      candidate &= kCandidateMask;
      if (candidate < kModulus) {
        coefficients.push_back(candidate);
      }
    }
  }
  return coefficients;
}

}  // namespace sotto
