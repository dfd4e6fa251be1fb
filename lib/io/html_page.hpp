// A self-contained HTML page, with no scripts and no external resources. All input text is escaped.
#pragma once

#include <functional>
#include <hastings/check/report.hpp>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace hastings {

class Markup;

class HtmlPage {
 public:
  /// A link to the heading of this page that has the given `anchor`.
  struct Link {
    std::string text;
    std::string anchor;
  };
  struct IndexRow {
    Link link;
    /// The cells after the link.
    std::vector<std::string> cells;
  };

  explicit HtmlPage(std::string title) : title_{std::move(title)} {}

  void add_verdict(Verdict::Outcome outcome, std::string_view text);
  void add_heading(std::string_view text);
  /// `anchor` must be unique in the page.
  void add_heading(std::string_view text, std::string_view anchor);
  void add_index_table(const std::vector<std::string>& column_names, const std::vector<IndexRow>& rows);
  /// Adds a paragraph with `label` and `links`, unless `links` is empty.
  void add_links(std::string_view label, const std::vector<Link>& links);
  void add_paragraph(std::string_view text);
  /// Adds lines of a text report, with failures and warnings highlighted. Long text is truncated, with a marker.
  void add_preformatted_text(std::string_view text);
  /// Like `add_preformatted_text`, in a collapsed <details> element.
  void add_collapsed_text(std::string_view summary, std::string_view text);
  /// Consecutive figures are laid out side by side.
  void add_figure(std::string_view title, const Markup& svg, std::string_view caption);
  /// Calls `draw`. If it throws, adds a paragraph with `subject` and the error message, so that the page still reports
  /// the verdict.
  void try_draw(std::string_view subject, const std::function<void()>& draw);

  friend std::ostream& operator<<(std::ostream& out, const HtmlPage& page);

 private:
  std::string title_;
  std::string body_;
};

/// Adds the figures of `model`, whose check results are `report`.
void add_check_figures(HtmlPage& page, const Model& model, const CheckReport& report);

}  // namespace hastings
