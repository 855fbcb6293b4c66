// A marker keeps to a closed line, and the arrow keys slide it along.

export default (board, { line }) => board.place(board.closedLine(line));
