// Kernels built from a matrix, a single law or a joint measure. See moves.hpp for kernels built from moves.
#pragma once

#include <hastings/kernel/kernel.hpp>

namespace hastings {

/// One row for each current state. Throws InputError unless each row sums to 1, to within 1e-12 plus the matrix's
/// `relative_error`. The diagonal absorbs the difference; if it is 0 or would become negative, the other entries absorb
/// it, and the kernel's relative error covers that.
Kernel matrix_kernel(const Space& space, Matrix probabilities);
Kernel matrix_kernel(Matrix probabilities);

/// Proposes from `law` at every state. Its total mass must be at most 1; the remainder is staying probability.
Kernel independent_proposal(const Measure& law);

/// The conditional law of x' given x. The staying probability is 1 where the first marginal's density is 0. Throws
/// Undecidable if that density is not rational.
Kernel conditional_kernel(const JointMeasure& joint);
/// As above, but the staying probability is also 1 on any set that `target` charges and the first marginal does not.
Kernel conditional_kernel(const JointMeasure& joint, const Measure& target);

}  // namespace hastings
