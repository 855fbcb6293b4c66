// A click takes the nearest ring, so rings that overlap on a small screen can still be told apart.

export default function (board, { places }) {
  let chosen;
  const rings = places.map((place, index) => {
    const ariaLabel = board.word("choice_label", index + 1);
    const ring = board.add(board.target, "button", { className: "ring", ariaLabel });
    ring.setAttribute("aria-pressed", false);
    board.put(ring, place);
    return ring;
  });
  board.target.onclick = (event) => {
    const keyboard = event.detail === 0 && rings.includes(event.target);
    const place = keyboard ? places[rings.indexOf(event.target)] : board.picked(places, board.pointed(event));
    if (!place) return;
    chosen = place;
    rings.forEach((ring, index) => ring.setAttribute("aria-pressed", places[index] === chosen));
    board.changed({ keyboard });
  };
  return () => [chosen];
}
