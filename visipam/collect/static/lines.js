// Places on a closed line, given as its [x, y] corners.

export function closedLine(corners) {
  let length = 0;
  const sides = corners.map(([x, y], index) => {
    const [nextX, nextY] = corners[(index + 1) % corners.length];
    const side = { x, y, dx: nextX - x, dy: nextY - y, size: Math.hypot(nextX - x, nextY - y), start: length };
    length += side.size;
    return side;
  });
  const on = ({ x, y, dx, dy, size, start }, share) => ({
    x: x + share * dx,
    y: y + share * dy,
    along: start + share * size,
  });

  function nearest(place) {
    const away = ({ x, y }) => Math.hypot(x - place.x, y - place.y);
    const feet = sides.map((side) => {
      const share = ((place.x - side.x) * side.dx + (place.y - side.y) * side.dy) / side.size ** 2 || 0;
      return on(side, Math.min(Math.max(share, 0), 1));
    });
    return feet.reduce((a, b) => (away(b) < away(a) ? b : a));
  }

  // The place at a distance along the line from the one nearest to `place`.
  function slide(place, distance) {
    const along = (((nearest(place).along + distance) % length) + length) % length;
    const side = sides.find(({ start, size }) => along < start + size) ?? sides[0];
    return on(side, Math.min((along - side.start) / side.size || 0, 1));
  }

  function encloses({ x, y }) {
    const crosses = (side) => side.y > y !== side.y + side.dy > y && x < side.x + ((y - side.y) * side.dx) / side.dy;
    return sides.filter(crosses).length % 2 === 1;
  }

  return { nearest, slide, encloses };
}
