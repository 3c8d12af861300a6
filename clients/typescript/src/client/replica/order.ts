/** The server's order of the entities that it was asked about, as a list of their slots. */
export class Order {
  // A ring through the slots plus one, with 0 as its head.
  private readonly next = [0];
  private readonly previous = [0];
  private ranks: number[] | undefined;

  /** Moves a slot to just before another, or to the end if that is not in the list. */
  place(slot: number, before: number): void {
    const { next, previous } = this;
    const link = (from: number, to: number): void => {
      next[from] = to;
      previous[to] = from;
    };
    const at = slot + 1;
    if (at in next) link(previous[at], next[at]);
    const following = before !== slot && before + 1 in next ? before + 1 : 0;
    link(previous[following], at);
    link(at, following);
    this.ranks = undefined;
  }

  /** Returns a number by which slots sort, or nothing for one that is not in the list. */
  rank(slot: number): number | undefined {
    if (!this.ranks) {
      this.ranks = [];
      for (let at = this.next[0], rank = 0; at !== 0; at = this.next[at]) this.ranks[at - 1] = rank++;
    }
    return this.ranks[slot];
  }
}
