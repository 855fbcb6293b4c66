"""SMERF's one fixed network: two relational networks, and a cross-product matching network at each order."""

from itertools import combinations, permutations, product

import numpy as np

from visipam.cache.memory import memoized
from visipam.errors import UserError
from visipam.smerf import potentials as tables
from visipam.smerf.field import Field
from visipam.smerf.potentials import PATTERNS, STEPS, Potentials
from visipam.smerf.problem import FIGURES, VALUES

MOST_DIMENSIONS = 120
IN_ORDER = np.eye(FIGURES, dtype=bool)
MIRRORED = IN_ORDER[::-1]
"""The pairings of figures that a match of relations can imply."""


def _flat(sites: np.ndarray) -> list[int]:
    return sites.ravel().tolist()


class Network:
    """The field, and its sites' numbers for each order (0 for attributes, 1 for steps, 2 for patterns).

    `relations[order]` is indexed [side, place, dimension], and `matches[order]` [source place, target place, source
    dimension, target dimension], so that two places name a subgrid. The places are the three figures, the two pairs
    of neighbours, and the whole set. `discouraging=False` is the paper's ablation.
    """

    def __init__(self, dimensions: int, potentials: Potentials, discouraging: bool = True) -> None:
        if not 1 <= dimensions <= MOST_DIMENSIONS:
            raise UserError(f"SMERF takes 1 to {MOST_DIMENSIONS} dimensions, not {dimensions}.")
        self.field, self.potentials, self.dimensions = Field(), potentials, dimensions
        self.relations = self._relational_networks()
        self.matches = (self._attribute_matches(), self._step_matches(), self._pattern_matches())
        for grid in self.matches:
            self._link_horizontally(grid)
        self._encourage()
        if discouraging:
            self._discourage()

    def _relational_networks(self) -> tuple[np.ndarray, ...]:
        unchanged = (self.potentials.nudge / 4 * abs(STEPS)).tolist()  # a step that nothing constrains is "equal"
        attributes, steps, patterns = (
            np.reshape([self.field.add_site(prior) for _ in range(2 * places * self.dimensions)], (2, places, -1))
            for places, prior in ((3, [0.0] * VALUES), (2, unchanged), (1, [0.0] * len(PATTERNS)))
        )
        differences = np.arange(VALUES) - np.arange(VALUES)[:, None] - STEPS[0]
        for below, above, (both, left_alone, right_alone) in (
            (attributes, steps, tables.inference(differences, len(STEPS), self.potentials.step_inference)),
            (
                steps,
                patterns,
                tables.inference(tables.patterns_of_steps(), len(PATTERNS), self.potentials.pattern_inference),
            ),
        ):
            for left, right, relation in zip(_flat(below[:, :-1]), _flat(below[:, 1:]), _flat(above), strict=True):
                self.field.add_clique((left, right, relation), both)
                self.field.add_clique((left, relation), left_alone)
                self.field.add_clique((right, relation), right_alone)
        ends = tables.pattern_of_ends(self.potentials)
        for sites in zip(_flat(attributes[:, 0]), _flat(attributes[:, -1]), _flat(patterns), strict=True):
            self.field.add_clique(sites, ends)
        return attributes, steps, patterns

    def _grid(self, places: int) -> np.ndarray:
        return np.zeros((places, places, self.dimensions, self.dimensions), int)

    def _attribute_matches(self) -> np.ndarray:
        grid, (source, target) = self._grid(3), self.relations[0].tolist()
        equal = [tables.attribute_match(self.potentials, same) for same in (False, True)]
        telling = [tables.distinctive_attribute(self.potentials, same) for same in (False, True)]
        for i, k, a, b in np.ndindex(grid.shape):
            grid[i, k, a, b] = match = self.field.add_site([0, tables.attribute_prior(self.potentials, a == b)])
            self.field.add_clique((source[i][a], target[k][b], match), equal[a == b])
            fellows = [source[i - turn][a] for turn in range(3)] + [target[k - turn][b] for turn in range(3)]
            self.field.add_clique((*fellows, match), telling[a == b])
        return grid

    def _step_matches(self) -> np.ndarray:
        grid, (source, target) = self._grid(2), self.relations[1].tolist()
        alike = {kind: tables.step_match(self.potentials, *kind) for kind in product((False, True), repeat=2)}
        isolated = [tables.isolated_step(self.potentials, mirrored) for mirrored in (False, True)]
        leaning = tables.on_match(tables.step_prior(self.potentials))
        for i, k, a, b in np.ndindex(grid.shape):
            grid[i, k, a, b] = match = self.field.add_site([0, 0])
            self.field.add_clique((source[i][a], target[k][b], match), alike[a == b, i != k])
            fellows = (source[i][a], source[1 - i][a], target[k][b], target[1 - k][b])
            self.field.add_clique((*fellows, match), isolated[i != k])
            if a == b and i == k:
                self.field.add_clique((source[i][a], match), leaning)
                self.field.add_clique((target[k][b], match), leaning)
        return grid

    def _pattern_matches(self) -> np.ndarray:
        grid, steps, patterns = self._grid(1), self.relations[1].mT.tolist(), self.relations[2][:, 0].tolist()
        alike = [tables.pattern_match(self.potentials, same) for same in (False, True)]
        exact, parallel = tables.same_steps(self.potentials), tables.parallel_patterns(self.potentials)
        for a, b in np.ndindex(grid.shape[2:]):
            grid[0, 0, a, b] = match = self.field.add_site([0, self.potentials.unsupported])
            self.field.add_clique((patterns[0][a], patterns[1][b], match), alike[a == b])
            self.field.add_clique((*steps[0][a], *steps[1][b], match), exact)
        for a, b in permutations(range(self.dimensions), 2):
            sites = (patterns[0][a], patterns[1][a], patterns[0][b], patterns[1][b], int(grid[0, 0, a, a]))
            self.field.add_clique(sites, parallel)
        return grid

    def _link_horizontally(self, grid: np.ndarray) -> None:
        """One to one: a predicate has one match within a subgrid, and then none in another object's subgrid."""
        for by_predicate in (grid.transpose(0, 2, 1, 3), grid.transpose(1, 3, 0, 2)):
            for subgrids in by_predicate.reshape(-1, len(grid), self.dimensions).tolist():
                for candidates in subgrids:
                    self.field.add_links(candidates, None, self.potentials.exclusion)
                for these, those in combinations(subgrids, 2):
                    self.field.add_links(these, those, self.potentials.exclusion)

    def _encourage(self) -> None:
        """A match of two relations and the matches of their arguments support each other."""
        attributes, steps, patterns = self.matches
        for i, k in np.ndindex(2, 2):
            ends = (k, k + 1) if i == k else (k + 1, k)
            sites = (patterns, steps[i, k], attributes[i, ends[0]], attributes[i + 1, ends[1]])
            for pattern, step, *arguments in zip(*map(_flat, sites), strict=True):
                self.field.add_links([pattern], [step], -self.potentials.encourage_steps)
                self.field.add_links([step], arguments, -self.potentials.encourage_attributes)

    def _discourage(self) -> None:
        """A match of two relations opposes every site of every subgrid that pairs the figures otherwise."""
        attributes, steps, patterns = self.matches
        diagonal = np.eye(2, dtype=bool)
        straight_steps, mirrored_steps = _flat(steps[diagonal]), _flat(steps[~diagonal])
        self.field.add_links(straight_steps, _flat(attributes[~IN_ORDER]), self.potentials.step_discourages)
        self.field.add_links(mirrored_steps, _flat(attributes[~MIRRORED]), self.potentials.step_discourages)
        self.field.add_links(straight_steps, mirrored_steps, self.potentials.exclusion)

        pairs, weight = tables.pattern_pairs(), self.potentials.pattern_discourages
        source, target = self.relations[2][:, 0].tolist()
        for opposed, energies in (  # which subgrids a third-order match opposes depends on the patterns that it joins
            (mirrored_steps, pairs["straight"] * self.potentials.exclusion),
            (straight_steps, pairs["mirrored"] * self.potentials.exclusion),
            (_flat(attributes[MIRRORED & ~IN_ORDER]), pairs["straight"] * weight),
            (_flat(attributes[IN_ORDER & ~MIRRORED]), pairs["mirrored"] * weight),
            (_flat(attributes[~IN_ORDER & ~MIRRORED]), pairs["any"] * weight),
        ):
            group, table = self.field.add_group(opposed), tables.on_match(energies)
            for (a, b), match in np.ndenumerate(patterns[0, 0]):
                self.field.add_clique((source[a], target[b], int(match)), table, group)


shared_network = memoized(Network)
"""Networks hold no state, so every problem of a size gets the same one."""
