#include "shared/native/discovery/lowmc_cipher.h"

#include <bit>
#include <utility>

#include "shared/native/two_party/digest.h"

namespace sotto::discovery {
namespace {

using two_party::Block;
using two_party::kBlockBits;
using two_party::Wire;
using two_party::Word;
using Matrix = std::array<Block, kBlockBits>;

Block unit(std::size_t index) {
  const std::uint64_t bit = std::uint64_t{1} << (index % 64);
  return index < 64 ? Block{bit, 0} : Block{0, bit};
}

Matrix identity() {
  Matrix matrix;
  for (std::size_t row = 0; row < kBlockBits; ++row) matrix[row] = unit(row);
  return matrix;
}

std::uint8_t dot(Block left, Block right) {
  return __builtin_parityll((left.low & right.low) ^ (left.high & right.high));
}

Block multiply(const Matrix& matrix, Block vector) {
  Block product;
  for (std::size_t row = 0; row < 64; ++row) {
    product.low |= std::uint64_t{dot(matrix[row], vector)} << row;
    product.high |= std::uint64_t{dot(matrix[row + 64], vector)} << row;
  }
  return product;
}

Matrix multiply(const Matrix& left, const Matrix& right) {
  Matrix product;
  for (std::size_t row = 0; row < kBlockBits; ++row) {
    for (std::size_t k = 0; k < kBlockBits; ++k) product[row] ^= right[k].times(left[row].bit(k));
  }
  return product;
}

/// Brings a matrix to upper triangular form with ones on the diagonal, unless it is singular. Each row has a
/// few more bits in `sides`, which follow it.
bool triangulate(Matrix& matrix, std::array<std::uint8_t, kBlockBits>& sides) {
  for (std::size_t column = 0; column < kBlockBits; ++column) {
    std::size_t pivot = column;
    while (pivot < kBlockBits && matrix[pivot].bit(column) == 0) ++pivot;
    if (pivot == kBlockBits) return false;
    std::swap(matrix[pivot], matrix[column]);
    std::swap(sides[pivot], sides[column]);
    for (std::size_t row = column + 1; row < kBlockBits; ++row) {
      const std::uint8_t bit = matrix[row].bit(column);
      matrix[row] ^= matrix[column].times(bit);
      sides[row] ^= sides[column] * bit;
    }
  }
  return true;
}

/// `matrix` must be invertible.
std::array<Block, 3> firstColumnsOfInverse(Matrix matrix) {
  std::array<std::uint8_t, kBlockBits> sides{1, 2, 4};
  triangulate(matrix, sides);
  std::array<Block, 3> columns;
  for (std::size_t k = 0; k < columns.size(); ++k) {
    for (std::size_t row = kBlockBits; row-- > 0;) {
      columns[k] ^= unit(row).times((sides[row] >> k) ^ dot(matrix[row], columns[k]));
    }
  }
  return columns;
}

/// For each byte, taken as four pairs: the second bit of each pair whose first is 1, and how many those are.
constexpr auto kShrunk = [] {
  std::array<std::pair<std::uint8_t, std::uint8_t>, 256> table{};
  for (std::size_t byte = 0; byte < table.size(); ++byte) {
    auto& [bits, count] = table[byte];
    for (std::size_t pair = 0; pair < 8; pair += 2) {
      if (((byte >> pair) & 1) == 1) bits |= ((byte >> (pair + 1)) & 1) << count++;
    }
  }
  return table;
}();

/// Bit `index` of each of three vectors, as a number.
std::size_t patternAt(const std::array<Block, 3>& vectors, std::size_t index) {
  return vectors[0].bit(index) | (vectors[1].bit(index) << 1) | (vectors[2].bit(index) << 2);
}

}  // namespace

LowMc::Generator::Generator() {
  for (std::size_t discarded = 0; discarded < 160; discarded += 16) advance();
}

/// Sixteen steps at once, which the last tap leaves room for.
std::uint16_t LowMc::Generator::advance() {
  std::uint64_t sum = old_;
  for (const int tap : {13, 23, 38, 51, 62}) sum ^= (old_ >> tap) | (young_ << (64 - tap));
  old_ = (old_ >> 16) | (young_ << 48);
  young_ = sum & 0xffff;
  return static_cast<std::uint16_t>(young_);
}

Block LowMc::Generator::block() {
  std::array<std::uint32_t, 4> words{};
  for (std::uint32_t& word : words) {
    while (spareBits_ < 32) {
      const std::uint16_t pairs = advance();
      for (const auto& [bits, count] : {kShrunk[pairs & 0xff], kShrunk[pairs >> 8]}) {
        spare_ |= std::uint64_t{bits} << spareBits_;
        spareBits_ += count;
      }
    }
    word = static_cast<std::uint32_t>(spare_);
    spare_ >>= 32;
    spareBits_ -= 32;
  }
  return std::bit_cast<Block>(words);
}

Matrix LowMc::Generator::matrix() {
  for (;;) {
    Matrix candidate;
    for (Block& row : candidate) row = block();
    Matrix copy = candidate;
    std::array<std::uint8_t, kBlockBits> unused{};
    if (triangulate(copy, unused)) return candidate;
  }
}

LowMc::LowMc(std::size_t rounds) : rounds_(rounds), product_(identity()) {
  for (Round& round : rounds_) {
    round.reads = {product_[0], product_[1], product_[2]};
    round.writes = firstColumnsOfInverse(product_);
    round.layer = generator_.matrix();
    product_ = multiply(round.layer, product_);
  }
  for (Round& round : rounds_) round.constant = generator_.block();
}

two_party::Bits LowMc::expandKey(Block key) const {
  Generator generator = generator_;
  two_party::Bits expanded;
  Block sum = multiply(generator.matrix(), key);
  for (const Round& round : rounds_) {
    two_party::appendNumber(expanded, sum.low, 3);
    sum = multiply(round.layer, sum) ^ round.constant ^ multiply(generator.matrix(), key);
  }
  two_party::appendBytes(expanded, two_party::memoryOf(sum));
  return expanded;
}

// The S-box takes (a, b, c), of which c is the lowest bit, and adds (bc, a + ac, a + b + ab).

Block LowMc::encrypt(const two_party::Bits& expandedKey, Block block) const {
  const std::size_t roundBits = 3 * rounds_.size();
  const Block last{two_party::readNumber(expandedKey, roundBits, 64),
                   two_party::readNumber(expandedKey, roundBits + 64, 64)};
  const std::uint8_t* key = expandedKey.data();
  for (const Round& round : rounds_) {
    const std::uint8_t c = dot(round.reads[0], block) ^ *key++;
    const std::uint8_t b = dot(round.reads[1], block) ^ *key++;
    const std::uint8_t a = dot(round.reads[2], block) ^ *key++;
    block ^= round.writes[0].times(a | b) ^ round.writes[1].times(a & ~c) ^ round.writes[2].times(b & c);
  }
  return multiply(product_, block) ^ last;
}

two_party::Circuit LowMc::circuit() const {
  two_party::Circuit circuit;
  const auto addTo = [&](Wire& sum, Wire term) { sum = circuit.bitXor(sum, term); };
  Word state = circuit.evaluatorInput(kBlockBits);
  for (const Round& round : rounds_) {
    // Sorting the state's bits by which of the three vectors name them takes one XOR a bit, for all three.
    std::array<Wire, 8> groups{};
    for (std::size_t i = 0; i < kBlockBits; ++i) addTo(groups[patternAt(round.reads, i)], state[i]);
    Word box = circuit.garblerInput(3);
    for (std::size_t pattern = 1; pattern < groups.size(); ++pattern) {
      for (std::size_t k = 0; k < 3; ++k) {
        if (((pattern >> k) & 1) == 1) addTo(box[k], groups[pattern]);
      }
    }
    const std::array changes{circuit.bitOr(box[2], box[1]), circuit.bitAnd(box[2], circuit.bitNot(box[0])),
                             circuit.bitAnd(box[1], box[0])};
    std::array<Wire, 8> sums{};
    for (std::size_t pattern = 1; pattern < sums.size(); ++pattern) {
      sums[pattern] = circuit.bitXor(sums[pattern & (pattern - 1)], changes[std::countr_zero(pattern)]);
    }
    for (std::size_t i = 0; i < kBlockBits; ++i) addTo(state[i], sums[patternAt(round.writes, i)]);
  }
  Word output = circuit.garblerInput(kBlockBits);
  for (std::size_t row = 0; row < kBlockBits; ++row) {
    for (std::size_t i = 0; i < kBlockBits; ++i) {
      if (product_[row].bit(i) == 1) addTo(output[row], state[i]);
    }
  }
  circuit.output(output);
  return circuit;
}

}  // namespace sotto::discovery
