#include <set>

#include "support.hpp"

namespace hastings {
namespace {

std::vector<Point> list_table_points(const PointTable& table) {
  std::vector<Point> points;
  for (PointId id = 0; id < table.size(); ++id) {
    points.push_back(table.get_point(id));
    EXPECT_EQ(table.find_point(points.back()), id);
  }
  return points;
}

TEST(PointTable, MergesAsSortedSetsInEveryRepresentation) {
  const PointGrid grid = PointGrid::from_box({Interval::closed(-1, 1), Interval::closed(2, 3)}).value();
  const PointGrid shifted_grid = PointGrid::from_box({Interval::closed(0, 2), Interval::closed(0, 2)}).value();
  const std::vector tables{
      std::make_shared<const PointTable>(grid),
      std::make_shared<const PointTable>(grid, std::vector<PointId>{1, 4}),
      std::make_shared<const PointTable>(grid, std::vector<PointId>{0, 4, 5}),
      std::make_shared<const PointTable>(grid, std::vector<PointId>{}),
      std::make_shared<const PointTable>(shifted_grid),
      std::make_shared<const PointTable>(2, std::vector<Rational>{0, 2, Rational{1, 2}, 3}),
  };
  EXPECT_EQ(list_table_points(*tables[1]), (std::vector<Point>{{-1, 3}, {1, 2}}));
  EXPECT_EQ(tables[1]->find_point(Point{0, 2}), no_point);
  for (const auto& first : tables) {
    for (const auto& second : tables) {
      std::set<Point> expected;
      std::ranges::copy(list_table_points(*first), std::inserter(expected, expected.end()));
      std::ranges::copy(list_table_points(*second), std::inserter(expected, expected.end()));
      EXPECT_THAT(list_table_points(*merge_tables(first, second)), testing::ElementsAreArray(expected));
    }
  }
}

}  // namespace
}  // namespace hastings
