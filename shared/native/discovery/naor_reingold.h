// The Naor-Reingold suite: ECC-NR-PSI of Kales et al. The PRF of the bits x_1 ... x_128 is (a_0 · Π
// a_j^x_j)·G on P-256. By oblivious transfer the client gets r_j or r_j·a_j for each bit, where r_j is fresh
// and random, and it multiplies the point (a_0 / Π r_j)·G by them all.
#pragma once

#include <memory>

#include "shared/native/discovery/prf.h"

namespace sotto::discovery {

std::unique_ptr<PrfKey> makeNaorReingoldKey(View seed);
std::unique_ptr<PrfReceiver> makeNaorReingoldReceiver(View publicKey);

}  // namespace sotto::discovery
