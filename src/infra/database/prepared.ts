import { sha256 } from '../ids.js';

const LIST_PARAMETER = /\$\d+::(\w+\[\])/g;

/** A statement on a hot path, whose plan each connection keeps. Its list parameters carry a cast. */
export class Prepared {
  private readonly text: string;
  private readonly id: string;
  private uses = 0;

  constructor(text: string) {
    // A planner that sees how short a list is finds its own plan cheaper than the kept one, and plans every time.
    this.text = text.replaceAll(LIST_PARAMETER, '(SELECT $&)::$1');
    this.id = sha256(text).slice(0, 16);
  }

  /**
   * A plan made for a small table reads all of it, and would be kept while the table grows. So the name, and with it
   * the plan, changes each time that the uses double.
   */
  next(): { name: string; text: string } {
    return { name: `${this.id}_${Math.floor(Math.log2(++this.uses + 64))}`, text: this.text };
  }
}
