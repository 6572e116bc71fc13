// Numbers the positions under a board, in dictionary order. The empty board is rank 0.

export class Box {
  #board;
  /**
   * sizes[k][c + 1] is the number of ways to fill the last k rows with at most c cells each.
   * @type {bigint[][]}
   */
  #sizes = [[0n, 1n]];

  /** @param {number[]} board its row lengths */
  constructor(board) {
    this.#board = board;
    for (let k = 1; k <= board.length; k++) {
      const sizes = [0n];
      for (let c = 0; c <= board[board.length - k]; c++) sizes.push(sizes[c] + this.#size(k - 1, c));
      this.#sizes.push(sizes);
    }
    this.ranks = this.#size(board.length, board[0]);
  }

  /**
   * @param {number} k
   * @param {number} c
   */
  #size(k, c) {
    const sizes = this.#sizes[k];
    return sizes[Math.min(c + 1, sizes.length - 1)];
  }

  /** @param {number[]} position */
  fits(position) {
    return position.every((length, row) => length <= (this.#board[row] ?? 0));
  }

  /** @param {number[]} position which must fit */
  rank(position) {
    return position.reduce((rank, length, row) => rank + this.#size(this.#board.length - row, length - 1), 0n);
  }
}

/** @param {number[]} position */
export function transpose(position) {
  let height = position.length;
  return Array.from({ length: position[0] }, (_, col) => {
    while (position[height - 1] <= col) height--;
    return height;
  });
}
