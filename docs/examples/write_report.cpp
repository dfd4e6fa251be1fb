#include <hastings/hastings.hpp>
#include <sstream>

int main() {
  using namespace hastings;
  const Model model = parse_model("target = [1, 2]\nproposal = [[0, 1], [1, 0]]");
  std::ostringstream page;
  write_html(page, model, check(model));
  ReportFile{"report.html"}.write(page.view());
}
