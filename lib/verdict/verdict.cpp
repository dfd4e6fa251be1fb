#include <algorithm>
#include <hastings/verdict/verdict.hpp>
#include <stdexcept>

namespace hastings {

Verdict Verdict::make_refuted(std::string reason, Witness witness) {
  Verdict result{Outcome::fails, std::move(reason)};
  result.witness_ = std::move(witness);
  return result;
}

Verdict Verdict::make_no_fault_found(std::string coverage) {
  Verdict result{Outcome::holds, std::move(coverage)};
  result.evidence_ = Evidence::statistical;
  return result;
}

const Witness& Verdict::witness() const {
  if (!witness_) {
    throw std::logic_error{"Verdict::witness: the verdict has no witness"};
  }
  return *witness_;
}

Verdict& Verdict::weaken_evidence(Evidence evidence) {
  evidence_ = std::max(evidence_, evidence);
  return *this;
}

Verdict& Verdict::set_tolerance(double tolerance) {
  tolerance_ = tolerance;
  return weaken_evidence(Evidence::tolerance);
}

Verdict& Verdict::set_undecided(std::string reason) {
  outcome_ = Outcome::undecided;
  return set_reason(std::move(reason));
}

Verdict& Verdict::set_reason(std::string reason) {
  reason_ = std::move(reason);
  return *this;
}

Verdict& Verdict::set_witness(Witness witness) {
  witness_ = std::move(witness);
  return *this;
}

Verdict& Verdict::set_mass(const Amount& mass, MassKind kind) {
  mass_ = clamp_below(mass, 0);
  mass_kind_ = kind;
  return *this;
}

Verdict& Verdict::set_cause(Cause cause) {
  cause_ = cause;
  return *this;
}

Verdict& Verdict::set_move(MoveId move) {
  if (!move.name.empty() || !move.location.file.empty()) {
    move_ = std::move(move);
  }
  return *this;
}

Verdict& Verdict::set_mismatch(Mismatch mismatch) {
  mismatch_ = std::move(mismatch);
  return *this;
}

Verdict& Verdict::set_effect(Effect effect) {
  effect_ = std::move(effect);
  return *this;
}

Verdict& Verdict::add_note(Note::Topic topic, std::string text) {
  notes_.push_back({topic, std::move(text)});
  return *this;
}

}  // namespace hastings
