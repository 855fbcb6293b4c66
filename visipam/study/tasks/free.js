// A marker may go anywhere.

export default (board) => board.place();
