#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "network/family_scores.hpp"

namespace limner {

/// A bit for each of a node's candidates.
using CandidateSet = std::uint64_t;

/// One node's best parents among those candidates that an order allows.
class ParentChoice {
 public:
  static constexpr std::size_t most_candidates = 63;

  struct Choice {
    CandidateSet parents = 0;
    double score = no_score;
  };

  /// The `required` parents are in every choice, and are not candidates.
  ParentChoice(std::size_t node, std::vector<std::size_t> required, std::size_t max_parents);

  const std::vector<std::size_t>& candidates() const { return candidates_; }
  const std::vector<std::size_t>& required() const { return required_; }
  void raise_limit(std::size_t max_parents);
  bool add_candidate(std::size_t node);

  /// Climbs, by adding or dropping one parent, from the best allowed set that has been scored.
  Choice best(CandidateSet allowed, FamilyScores& scores);

  std::vector<std::size_t> parents_in(CandidateSet set) const;

 private:
  double score_of(CandidateSet base, CandidateSet added, double to_beat, FamilyScores& scores);

  std::size_t node_;
  std::vector<std::size_t> required_;
  std::size_t max_parents_;
  std::vector<std::size_t> candidates_;
  MixedKeyMap<double> scored_;
  MixedKeyMap<Choice> chosen_;
  /// The sets that a climb has ended on, best first.
  std::vector<Choice> summits_;
};

}  // namespace limner
