#include "io/html_page.hpp"

#include <algorithm>
#include <array>
#include <ostream>

#include "io/verdict_text.hpp"
#include "markup.hpp"

namespace hastings {
namespace {

constexpr std::size_t max_text_lines = 400;
constexpr std::size_t max_line_length = 600;

constexpr std::string_view stylesheet = R"(
body { font: 16px/1.45 system-ui, sans-serif; color: #1c1c1c; background: #fff; max-width: 1100px; margin: 24px auto; padding: 0 16px }
h1 { font-size: 20px; overflow-wrap: anywhere }
h2 { font-size: 18px; margin: 32px 0 8px; padding-top: 12px; border-top: 1px solid #ddd }
p, figcaption, h3 { overflow-wrap: anywhere }
pre { font: 13px/1.45 ui-monospace, monospace; background: #f6f6f6; padding: 10px 14px; white-space: pre-wrap; overflow-wrap: anywhere }
pre b { color: #a33b00 }
.verdict { font-size: 19px; font-weight: 600; padding: 10px 14px; border-left: 8px solid }
.holds { border-color: #0072b2; background: #e5f1f8 }
.fails { border-color: #d55e00; background: #fbe9dc }
.undecided { border-color: #777; background: #f7f3d4 }
figure { display: inline-block; vertical-align: top; width: max(47%, 340px); max-width: 100%; margin: 8px 3% 16px 0; break-inside: avoid }
h3 { font-size: 15px; margin: 0 0 4px }
svg { max-width: 100%; height: auto }
figcaption { font-size: 13px; color: #444 }
table { border-collapse: collapse; font-size: 14px }
th, td { text-align: left; vertical-align: top; padding: 2px 20px 2px 0 }
summary { cursor: pointer; margin: 16px 0 8px }
)";

bool is_highlighted_line(std::string_view line) {
  constexpr std::array<std::string_view, 4> prefixes{"FAILS", "UNDECIDED", "WARNING", "warning"};
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return line.starts_with(prefix); });
}

Markup render_preformatted(std::string_view text) {
  text = text.substr(0, text.find_last_not_of('\n') + 1);
  Markup lines;
  for (std::size_t line_count = 0; !text.empty() && line_count < max_text_lines; ++line_count) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const std::string truncated_line = truncate_text(line, max_line_length);
    is_highlighted_line(line) ? lines.append_format("<b>{}</b>\n", truncated_line)
                              : lines.append_format("{}\n", truncated_line);
  }
  return Markup{"<pre>{}{}</pre>\n", lines, text.empty() ? "" : "... and more; the text output has it all"};
}

Markup render_link(const HtmlPage::Link& link) { return Markup{"<a href='#{}'>{}</a>", link.anchor, link.text}; }

}  // namespace

void HtmlPage::add_verdict(Verdict::Outcome outcome, std::string_view text) {
  body_ += Markup{"<p class='verdict {}'>{}</p>\n", format_outcome(outcome), truncate_text(text, max_line_length)}
               .get_source();
}

void HtmlPage::add_heading(std::string_view text) { body_ += Markup{"<h2>{}</h2>\n", text}.get_source(); }

void HtmlPage::add_heading(std::string_view text, std::string_view anchor) {
  body_ += Markup{"<h2 id='{}'>{}</h2>\n", anchor, text}.get_source();
}

void HtmlPage::add_index_table(const std::vector<std::string>& column_names, const std::vector<IndexRow>& rows) {
  Markup table{"<table>\n<tr>"};
  for (const std::string& name : column_names) {
    table.append_format("<th>{}</th>", name);
  }
  for (const auto& [link, cells] : rows) {
    table.append_format("</tr>\n<tr><td>{}</td>", render_link(link));
    for (const std::string& cell : cells) {
      table.append_format("<td>{}</td>", cell);
    }
  }
  body_ += table.append_format("</tr>\n</table>\n").get_source();
}

void HtmlPage::add_links(std::string_view label, const std::vector<Link>& links) {
  Markup list;
  for (const Link& link : links) {
    list.append_format("{}{}", list.get_source().empty() ? "" : ", ", render_link(link));
  }
  body_ += links.empty() ? "" : Markup{"<p>{}: {}</p>\n", label, list}.get_source();
}

void HtmlPage::add_paragraph(std::string_view text) {
  body_ += Markup{"<p>{}</p>\n", truncate_text(text, max_line_length)}.get_source();
}

void HtmlPage::add_preformatted_text(std::string_view text) {
  body_ += text.empty() ? "" : render_preformatted(text).get_source();
}

void HtmlPage::add_collapsed_text(std::string_view summary, std::string_view text) {
  body_ += Markup{"<details><summary>{}</summary>{}</details>\n", summary, render_preformatted(text)}.get_source();
}

void HtmlPage::add_figure(std::string_view title, const Markup& svg, std::string_view caption) {
  body_ += Markup{"<figure><h3>{}</h3>\n{}<figcaption>{}</figcaption></figure>", title, svg, caption}.get_source();
}

void HtmlPage::try_draw(std::string_view subject, const std::function<void()>& draw) {
  try {
    draw();
  } catch (const std::exception& error) {
    add_paragraph(fmt::format("{} is not drawn: {}.", subject, error.what()));
  }
}

std::ostream& operator<<(std::ostream& out, const HtmlPage& page) {
  const Markup head{
      "<!DOCTYPE html>\n<html lang='en'>\n<head>\n<meta charset='utf-8'/>\n"
      "<meta name='viewport' content='width=device-width, initial-scale=1'/>\n"
      "<title>{0}</title>\n<style>{1}</style>\n</head>\n<body>\n<h1>{0}</h1>\n",
      page.title_, stylesheet};
  return out << head.get_source() << page.body_ << "</body>\n</html>\n";
}

}  // namespace hastings
