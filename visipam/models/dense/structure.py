"""Two described objects cut into parts, and PAM's mapping between the parts under each reading."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from visipam.mapping.graph import Graph
from visipam.mapping.pam import Mapping, pam
from visipam.mapping.schedule import Schedule
from visipam.models.dense.description import Description, Placement, Sites, nearness
from visipam.models.dense.readings import Readings
from visipam.models.dense.tuning import TUNING

SCHEDULE = Schedule(15, 4.0, 4.0, "gradient")
"""It stops while the mapping is still soft, so that a part can share its answer between two legs."""


def _placed(sites: Sites) -> Tensor:
    """Parts are compact in this space: position, and a little appearance."""
    return torch.cat([sites.geometry.points, TUNING.part_look * sites.look.centred], 1)


class Partition:
    """N parts of an object's C cells, by k-means from farthest points, which needs no seed."""

    def __init__(self, described: Description, count: int) -> None:
        self.cells, space = described.cells, _placed(described.cells)
        lengths = space.square().sum(1)
        seeds, gaps = [(space - space.mean(0)).norm(dim=1).argmax()], torch.full_like(lengths, torch.inf)
        for _ in range(min(count, len(space)) - 1):
            gaps = gaps.minimum(lengths + lengths[seeds[-1]] - 2 * space @ space[seeds[-1]])
            seeds.append(gaps.argmax())
        self._centres = space[torch.stack(seeds)]
        for _ in range(TUNING.part_rounds):
            self.labels = torch.cdist(space, self._centres).argmin(1).unique(return_inverse=True)[1]
            self._average = normalize(one_hot(self.labels).T.float(), p=1, dim=1)
            self._centres = self._average @ space

    def mean(self, values: Tensor) -> Tensor:
        """(..., C, D) values of cells to (..., N, D) values of parts."""
        return self._average @ values

    def membership(self, sites: Sites) -> Tensor:
        """(M, N) rows that sum to 1."""
        return nearness(_placed(sites), self._centres, TUNING.part_softness).softmax(1)

    @cached_property
    def cell_membership(self) -> Tensor:
        return self.membership(self.cells)

    def graph(self, placed: Placement) -> Graph:
        """A node is a part's look, and its height, eccentricity, thickness and uprightness as angles."""
        of = self.cells.geometry
        traits = placed.height, of.eccentricity, of.thickness / of.thickness.max(), placed.direction[..., 1]
        angles = self.mean(torch.stack(torch.broadcast_tensors(*traits), -1)) * of.bulk.new_tensor(TUNING.node_traits)
        look = normalize(self.mean(self.cells.look.centred), dim=1).expand(*angles.shape[:-1], -1)
        return Graph.from_positions(torch.cat([look, angles.cos() / 2, angles.sin() / 2], -1), self.mean(placed.points))


_partitions: WeakKeyDictionary[Description, dict[int, Partition]] = WeakKeyDictionary()


def _partition(described: Description, count: int) -> Partition:
    """The last one is kept for as long as its description is."""
    if not (found := _partitions.get(described, {}).get(count)):
        _partitions[described] = {count: (found := Partition(described, count))}
    return found


@dataclass(frozen=True, eq=False)
class Alignment:
    """All that the markers of one source and one target share."""

    source: Description
    target: Description
    readings: Readings
    alpha: float
    parts: int
    animals: bool = False
    """Whether these are photos of two four-legged animals, so that the body map speaks."""

    @cached_property
    def source_axes(self) -> Tensor:
        """(R, 3, 3): the directions in the source that each reading takes to the target's own axes."""
        return self.target.axes @ self.readings.turns

    @cached_property
    def on_screen(self) -> Tensor:
        """(R, 2, 2): what each reading makes of a step in the source's picture."""
        flip = self.target.screen.new_tensor([[1, -1], [-1, 1]])  # a picture's y points down
        return (self.target.screen @ self.readings.turns @ self.source.screen.T)[:, :2, :2] * flip

    @cached_property
    def placed_source(self) -> Placement:
        return self.source.place(self.source.cells.geometry, self.source_axes)

    @cached_property
    def partitions(self) -> tuple[Partition, Partition]:
        return _partition(self.source, self.parts), _partition(self.target, self.parts)

    def solve(self, trace: bool = False) -> Mapping:
        """One mapping for each of the R readings."""
        source, target = self.partitions
        graphs = source.graph(self.placed_source), target.graph(self.target.placed_cells)
        return pam(*graphs, self.alpha, SCHEDULE, trace=trace)

    @cached_property
    def solved(self) -> tuple[Tensor, Tensor]:
        """The (R, N, K) mappings and their (R,) energies."""
        result = self.solve()
        return result.mapping.clone(), result.energy.clone()

    @cached_property
    def resemblance(self) -> Tensor:
        """The mean cosine of each cell with its best match on the other object."""
        similarity = self.source.look.raw @ self.target.look.raw.T
        return (similarity.amax(0).mean() + similarity.amax(1).mean()) / 2

    @cached_property
    def claims(self) -> list[Tensor]:
        """(C,) at each temperature: how much a target cell looks like some cell of the source."""
        similarity = self.source.look.centred @ self.target.look.centred.T
        return [heat * (similarity / heat).logsumexp(0) for heat in TUNING.rivalry]
