#include <algorithm>
#include <boost/random/uniform_int_distribution.hpp>
#include <hastings/io/writers.hpp>
#include <random>

namespace hastings {
namespace {

class SubsamplingSink final : public DrawSink {
 public:
  SubsamplingSink(KeptDraws::Chain& chain, std::uint64_t block_size, std::uint64_t thin,
                  std::unique_ptr<DrawSink> next_sink)
      : chain_{chain},
        block_size_{block_size},
        thin_{thin},
        next_sink_{std::move(next_sink)},
        generator_{chain.number},
        next_selected_index_{sample_offset()} {}

  void write_draw(const Draw& draw) override {
    if (draw_count_++ == next_selected_index_) {
      chain_.steps.push_back(draw_count_ * thin_);
      chain_.values.insert(chain_.values.end(), draw.values.begin(), draw.values.end());
      next_selected_index_ = chain_.steps.size() * block_size_ + sample_offset();
    }
    if (next_sink_) {
      next_sink_->write_draw(draw);
    }
  }

  void close_output() override {
    if (next_sink_) {
      next_sink_->close_output();
    }
  }

 private:
  std::uint64_t sample_offset() {
    return boost::random::uniform_int_distribution<std::uint64_t>{0, block_size_ - 1}(generator_);
  }

  KeptDraws::Chain& chain_;
  std::uint64_t block_size_;
  std::uint64_t thin_;
  std::unique_ptr<DrawSink> next_sink_;
  /// Separate from the chain's generator, so that subsampling does not change the chain's random stream.
  std::mt19937_64 generator_;
  std::uint64_t draw_count_ = 0;
  std::uint64_t next_selected_index_;
};

}  // namespace

KeptDraws::KeptDraws(RunOptions& run, std::uint64_t max_draw_count) {
  run.validate_fields();
  block_size_ = (run.steps / run.thin - 1) / std::max<std::uint64_t>(max_draw_count / run.chains, 1) + 1;
  for (std::size_t i = 0; i < run.chains; ++i) {
    chains_.push_back({run.first_chain + i});
  }
  run.open_sink = [this, thin = run.thin, open_next_sink = std::move(run.open_sink)](std::size_t chain_number) {
    return std::make_unique<SubsamplingSink>(chains_.at(chain_number - chains_.front().number), block_size_, thin,
                                             open_next_sink ? open_next_sink(chain_number) : nullptr);
  };
}

}  // namespace hastings
