"""The rotations that a soft mapping implies between two objects. Distances can't tell a mapping from its mirror
image, but rotations can. A picture is a flat object whose normals face the viewer, so the same code serves it."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

NORMALS = 1.5
"""How much normals count against offsets in fitting a rotation."""
MOST_STRETCH = 2.0
SQUARINGS = 7


class Oriented(NamedTuple):
    """(..., N, 3) points with their unit normals."""

    points: Tensor
    normals: Tensor


class Motions(NamedTuple):
    """Each of G motions takes p to `turn` (..., G, 3, 3) · `scale` (..., G, 1) · p + `shift` (..., G, 3)."""

    turn: Tensor
    scale: Tensor
    shift: Tensor

    def at(self, groups: slice) -> Motions:
        return Motions(self.turn[..., groups, :, :], self.scale[..., groups, :], self.shift[..., groups, :])

    def take(self, groups: Tensor) -> Motions:
        """The motions with these (..., N) indices."""
        index = groups[..., None]
        turn = self.turn.take_along_dim(index[..., None], -3)
        return Motions(turn, self.scale.take_along_dim(index, -2), self.shift.take_along_dim(index, -2))

    def move(self, nodes: Oriented) -> Oriented:
        """Each node by its own motion, or all by one."""
        points, normals = ((self.turn * vectors[..., None, :]).sum(-1) for vectors in nodes)
        return Oriented(points * self.scale + self.shift, normals)


def fit_motions(
    mapping: Tensor, source: Oriented, target: Oriented, near: Tensor, bias: Tensor | float = 0, hand: Tensor | int = 1
) -> Motions:
    """The motions that best take G groups of source nodes to where (..., N, K) mappings send them.

    `near` (..., G, N) weighs the nodes of each group. `bias`, (..., 1, 3, 3), draws a turn towards itself. `hand`,
    (..., 1, 1, 1), is −1 where the motions are to be mirror images.
    """
    x, y = source.points, target.points
    sent = mapping @ torch.cat([y, target.normals, y.square().sum(-1, keepdim=True), torch.ones_like(y[..., :1])], -1)
    places, normals, squares, mass = sent.split([3, 3, 1, 1], -1)
    products = ((a[..., None] * b[..., None, :]).flatten(-2) for a, b in ((places, x), (normals, source.normals)))
    sums = near @ torch.cat([mass, mass * x, places, mass * x.square().sum(-1, keepdim=True), squares, *products], -1)
    means = sums[..., 1:] / sums[..., :1].clamp(min=1e-20)
    start, end, start_square, end_square, offsets, facing = means.split([3, 3, 1, 1, 9, 9], -1)
    before = (start_square - start.square().sum(-1, keepdim=True)).clamp_(min=1e-5)
    after = (end_square - end.square().sum(-1, keepdim=True)).clamp_(min=1e-5)
    offsets = (offsets - (end[..., None] * start[..., None, :]).flatten(-2)) * (before * after).rsqrt()
    turn = hand * nearest_rotation(hand * (offsets.add_(facing, alpha=NORMALS).unflatten(-1, (3, 3)) + bias))
    scale = (after / before).sqrt_().clamp_(1 / MOST_STRETCH, MOST_STRETCH)
    return Motions(turn, scale, end - scale * (turn * start[..., None, :]).sum(-1))


def nearest_rotation(matrices: Tensor) -> Tensor:
    """The proper rotation nearest to each (..., 3, 3) matrix, by Horn's quaternion method.

    The leading eigenvector comes from repeated squaring, many times quicker on thousands of matrices than an SVD.
    """
    flat, basis = matrices.reshape(-1, 9), _QUATERNION_FORM.to(matrices)
    form = (basis @ flat.T).div_(3**0.5 * flat.norm(dim=1) + 1e-12).view(4, 4, -1)
    form += torch.eye(4).to(form)[..., None]
    for step in range(SQUARINGS):
        form = (form[:, :, None] * form[None]).sum(1)
        if (SQUARINGS - step) % 3 == 1:
            form /= form[0, 0] + form[1, 1] + form[2, 2] + form[3, 3]
    return (form.view(16, -1).T @ basis).view(matrices.shape)


def agreement(moved: Oriented, other: Oriented, offsets: float, normals: float) -> tuple[Tensor, Tensor]:
    """(..., N, 8) and (..., K, 8) factors of  normals · ⟨n_i, n′_k⟩ − offsets · |p_i − p′_k|²."""
    p, q = moved.points, other.points
    own, others = (-offsets * each.square().sum(-1, keepdim=True) for each in (p, q))
    left = torch.cat([2 * offsets * p, normals * moved.normals, own, torch.ones_like(own)], -1)
    right = torch.cat([q, other.normals, torch.ones_like(others), others], -1)
    return left, right.expand(*left.shape[:-2], -1, -1)


def _quaternion_form() -> Tensor:
    """(16, 9): a unit quaternion's rotation matrix is its outer product with itself, times this."""
    eye, form = torch.eye(3), torch.zeros(4, 4, 3, 3)
    form[0, 0] = eye
    for a in range(3):
        form[0, a + 1] = form[a + 1, 0] = torch.linalg.cross(eye[a].expand(3, 3), eye).T
        for b in range(3):
            form[a + 1, b + 1] = torch.outer(eye[a], eye[b]) + torch.outer(eye[b], eye[a]) - eye * (a == b)
    return form.view(16, 9)


_QUATERNION_FORM = _quaternion_form()
