// Turns clicks into a move. The server lists the clicks of each legal move, so this knows no rules.

const DOUBLE_CLICK_MS = 400;

export class Picker {
  ways = [];
  chosen = [];
  // The spot that a finger has touched in order to read it. Touching it again makes the move.
  held = null;
  #last = {};

  reset(ways = this.ways) {
    [this.ways, this.chosen, this.held] = [ways, [], null];
  }

  // The ways that go on from the clicks so far.
  following(clicks = this.chosen) {
    return this.ways.filter((way) => clicks.every((spot, n) => way.clicks[n] === spot));
  }

  // The ways that one more click would complete, by that click.
  completions() {
    const depth = this.chosen.length;
    return new Map(this.following().filter((way) => way.clicks.length === depth + 1).map((way) => [way.clicks[depth], way]));
  }

  // Each spot that may be clicked next, with its note.
  next() {
    const last = this.completions();
    const spots = this.following().map((way) => way.clicks[this.chosen.length]);
    return new Map(spots.map((spot) => [spot, last.get(spot)?.note]));
  }

  // A click goes on with the move that was begun, or begins another, or drops it.
  // Returns the way that it completes, if it does. `touched` is the spot's tile, if a finger is on it.
  click(spot, event, touched) {
    if (spot !== this.held && this.#isSecondOfTwo(spot, event)) return undefined;
    const again = this.chosen.length === 1 && this.chosen[0] === spot;
    const tried = [[...this.chosen, spot], again ? [] : [spot]];
    const clicks = tried.find((clicks) => this.following(clicks).length) ?? [];
    const whole = this.following(clicks).find((way) => way.clicks.length === clicks.length);
    this.held = whole && touched && this.#isUnread(spot, touched, whole) ? spot : null;
    if (this.held !== null) return undefined;
    this.chosen = whole ? [] : clicks;
    return whole;
  }

  // A finger cannot point, so it has not yet seen what a spot says unless it has just touched it.
  #isUnread(spot, tile, way) {
    return Boolean(tile.text || tile.corner || way.about) && spot !== this.held && spot !== this.chosen.at(-1);
  }

  // A double click means one click. Only a mouse counts them for us, and a key has no `detail`.
  #isSecondOfTwo(spot, { detail, timeStamp }) {
    const quick = detail === 2 || (detail === 1 && timeStamp - this.#last.timeStamp < DOUBLE_CLICK_MS);
    const second = quick && spot === this.#last.spot;
    this.#last = second ? {} : { spot, timeStamp };
    return second;
  }
}
