#include "compiled_model.hpp"

#include "geometry/projection.hpp"
#include "measure/evaluator.hpp"

namespace hastings {
namespace {

std::vector<Kernel> list_proposal_kernels(const Model& model) {
  std::vector<Kernel> kernels;
  for (Sweep::Step& step : build_proposal_sweep(model).steps) {
    kernels.push_back(std::move(step.kernel));
  }
  return kernels;
}

}  // namespace

CompiledModel::CompiledModel(const Model& model, const std::optional<std::string>& reference)
    : target_{get_target_or_default(model)},
      rule_{model, reference},
      proposal_{list_proposal_kernels(model), AtomPolicy::excluded},
      points_{target_.get_pieces().atoms.get_points()} {
  for (std::size_t i = 0; i < proposal_.get_kernels().size(); ++i) {
    add_step(proposal_.get_kernels()[i], proposal_.get_parts(i));
  }
  compile_atoms();
}

void CompiledModel::add_step(const Kernel& kernel, std::span<const CompiledProposal::Part> parts) {
  const AcceptRule::TermsProvider make_terms = rule_.make_terms_provider(kernel);
  Step& step = steps_.emplace_back();
  const std::vector<std::size_t>& move_indices = move_table_.indices_by_step.emplace_back();
  for (const Move& move : kernel.get_moves()) {
    move_table_.add_move(move.name);
  }
  for (const auto& [move, transitions] : parts) {
    step.parts.push_back({move_indices[static_cast<std::size_t>(move - kernel.get_moves().data())],
                          make_terms(*move, transitions), compute_atoms(transitions)});
    step.has_cells = step.has_cells || !transitions.table->get_pieces().cells.empty();
    points_ = merge_tables(points_, step.parts.back().atoms.get_points());
  }
}

void CompiledModel::compile_atoms() {
  for (Step& step : steps_) {
    for (Part& part : step.parts) {
      if (part.atoms.empty()) {
        continue;
      }
      part.atoms = part.atoms.reindex_points(points_);
      part.atom_terms.resize(part.atoms.get_atoms().size() * part.terms.size());
      for (std::size_t term_index = 0; term_index < part.terms.size(); ++term_index) {
        std::size_t index = term_index;
        Evaluator{part.terms[term_index]}.for_each_atom(part.atoms, [&](const Atom& /*atom*/, const RankedValue& term) {
          part.atom_terms[std::exchange(index, index + part.terms.size())] = to_log_number(term.value);
        });
      }
    }
  }
  point_flats_ = std::vector<CompiledFlat>(points_->size());
  Evaluator{target_.get_density()}.for_each_atom(make_unit_atoms(points_), [&](const Atom& atom,
                                                                               const RankedValue& density) {
    CompiledFlat& flat = point_flats_[atom.from];
    flat.point_id = atom.from;
    flat.point = to_doubles(points_->get_point(atom.from));
    flat.tables = std::vector<std::atomic<const TransitionTable*>>(steps_.size());
    flat.point_target = {to_log_number(density.value),
                         density.rank == 0 ? &flat : find_containing_flat(flat, Region{get_exact_flat(flat)}, density)};
  });
}

const TargetDraws& CompiledModel::get_target_draws() const {
  const std::scoped_lock lock{mutex_};
  return target_draws_ ? *target_draws_ : target_draws_.emplace(target_);
}

const CompiledFlat& CompiledModel::compile_flat(const Flat& flat) const {
  const std::scoped_lock lock{mutex_};
  return compile_flat_locked(flat);
}

const CompiledFlat* CompiledModel::find_containing_flat(const CompiledFlat& compiled_flat, const Region& region,
                                                        const RankedValue& density) const {
  if (density.rank == region.get_dimension() || !density.is_present()) {
    return density.is_present() ? &compiled_flat : nullptr;
  }
  const Resolution resolution = Resolution::make_almost_everywhere(region.get_flat());
  const CompiledFlat* result = nullptr;
  target_.get_table()->for_each_candidate(region, 0, resolution, [&](const Cell& piece, const Flat& flat) {
    result = region.intersect_with(piece.region, 0, resolution) ? &compile_flat_locked(flat) : nullptr;
    return result == nullptr;
  });
  return result;
}

const CompiledFlat& CompiledModel::compile_flat_locked(const Flat& flat) const {
  const Point point = flat.get_dimension() == 0 ? find_simple_point(Region{flat}) : Point{};
  if (const PointId id = point.empty() ? no_point : points_->find_point(point); id != no_point) {
    return point_flats_[id];
  }
  if (const auto cached = other_flats_.find(flat); cached != other_flats_.end()) {
    return *cached->second;
  }
  auto result = std::make_unique<CompiledFlat>();
  result->flat = flat;
  result->dimension = flat.get_dimension();
  result->tables = std::vector<std::atomic<const TransitionTable*>>(steps_.size());
  std::vector<Region> regions;
  std::vector<PiecewiseTarget::Piece> pieces;
  Evaluator{target_.get_density()}.for_each_part(
      Region{flat}, Resolution::make_almost_everywhere(flat), [&](const Region& region, const RankedValue& density) {
        if (!point.empty()) {
          result->point_target = {to_log_number(density.value), find_containing_flat(*result, region, density)};
        } else if (density.is_present()) {
          regions.push_back(region);
          pieces.push_back({LogValue{{region, density.value}}, find_containing_flat(*result, region, density)});
        }
        return true;
      });
  if (point.empty()) {
    result->piecewise_target =
        std::make_unique<const PiecewiseTarget>(PiecewiseTarget{RegionList{regions}, std::move(pieces)});
  }
  return *other_flats_.emplace(flat, std::move(result)).first->second;
}

void CompiledModel::add_transitions(
    const Part& part, ProposalPiece piece, std::vector<Transition>& transitions,
    std::vector<std::unique_ptr<const ContinuousProposal>>& continuous_proposals) const {
  const Region& region = piece.cell.region;
  const Flat destination = get_destination_flat(region.get_flat());
  std::vector<LogFunction> terms;
  terms.reserve(part.terms.size());
  for (const Function& term : part.terms) {
    terms.emplace_back(term, region);
  }
  std::vector<LogNumber> constant_terms;
  if (std::ranges::all_of(terms, &LogFunction::is_constant)) {
    std::ranges::transform(terms, std::back_inserter(constant_terms), [](const LogFunction& term) { return term({}); });
  }
  for (ProposalComponent& component : piece.components) {
    const ContinuousProposal& proposal = *continuous_proposals.emplace_back(std::make_unique<const ContinuousProposal>(
        ContinuousProposal{make_proposal_assignments(region.get_flat()), terms, constant_terms, std::move(component)}));
    Transition& transition = transitions.emplace_back(Transition{
        .destination = &compile_flat_locked(destination), .proposal = &proposal, .move_index = part.move_index});
    if (!constant_terms.empty()) {
      transition.constant_terms = proposal.constant_terms.data();
      transition.first_term = constant_terms.front();
    }
  }
}

const TransitionTable& CompiledModel::compile_table(const CompiledFlat& start, std::size_t step_index) const {
  const std::scoped_lock lock{mutex_};
  if (const TransitionTable* cached = start.tables[step_index].load(std::memory_order_relaxed)) {
    return *cached;
  }
  const Step& step = steps_[step_index];
  std::vector<Transition> atoms;
  std::vector<double> probabilities;
  for (const Part& part : step.parts) {
    if (start.point_id == no_point || part.atoms.empty()) {
      continue;
    }
    for (const Atom& atom : part.atoms.get_row(start.point_id)) {
      const LogNumber* terms =
          &part.atom_terms[static_cast<std::size_t>(&atom - part.atoms.get_atoms().data()) * part.terms.size()];
      atoms.push_back({&point_flats_[atom.to], nullptr, terms, *terms, part.move_index});
      probabilities.push_back(atom.value.to_double());
    }
  }
  std::vector<Transition> transitions;
  std::vector<std::unique_ptr<const ContinuousProposal>> continuous_proposals;
  if (step.has_cells) {
    for (ProposalPiece& piece : proposal_.compile_pieces(get_exact_flat(start), step_index)) {
      const Part& part = step.parts[piece.part_index];
      add_transitions(part, std::move(piece), transitions, continuous_proposals);
    }
  }
  const TransitionTable& table =
      tables_.emplace_back(std::move(atoms), std::move(probabilities), transitions, std::move(continuous_proposals));
  start.tables[step_index].store(&table, std::memory_order_release);
  return table;
}

}  // namespace hastings
