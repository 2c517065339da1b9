/** A boolean formula, as a node of a reduced binary decision diagram: equal formulas are the same number. */
export type Formula = number;

export const FALSE: Formula = 0;
export const TRUE: Formula = 1;

const MAX_STEPS = 100_000;
const KEY_BASE = 2 ** 24;

/** Decides which nodes can run together without trying every combination of conditions. */
export class Formulas {
  private readonly variables = [-1, -1];
  private readonly ifFalse = [FALSE, TRUE];
  private readonly ifTrue = [FALSE, TRUE];
  private readonly unique: Map<number, Formula>[] = [];
  private readonly conjunctions = new Map<number, Formula>();
  private readonly negations = new Map<Formula, Formula>();
  private steps = 0;

  /** Whether the work ran out. Later results are free variables: they may be true and may be false. */
  get exhausted(): boolean {
    return this.steps > MAX_STEPS;
  }

  /** Newer variables go on top, so that extending a chain costs one step. */
  variable(): Formula {
    return this.decision(this.unique.push(new Map()) - 1, FALSE, TRUE);
  }

  and(a: Formula, b: Formula): Formula {
    return this.conjoin(a, b) ?? this.variable();
  }

  or(a: Formula, b: Formula): Formula {
    return this.not(this.and(this.not(a), this.not(b)));
  }

  not(formula: Formula): Formula {
    if (formula <= TRUE) return TRUE - formula;
    let negation = this.negations.get(formula);
    if (negation === undefined) {
      negation = this.decision(
        this.variables[formula]!,
        this.not(this.ifFalse[formula]!),
        this.not(this.ifTrue[formula]!),
      );
      this.negations.set(formula, negation).set(negation, formula);
    }
    return negation;
  }

  private conjoin(a: Formula, b: Formula): Formula | undefined {
    if (a > b) return this.conjoin(b, a);
    if (a === FALSE) return FALSE;
    if (a === TRUE || a === b) return b;
    const known = this.conjunctions.get(a * KEY_BASE + b);
    if (known !== undefined || ++this.steps > MAX_STEPS) return known;
    const top = Math.max(this.variables[a]!, this.variables[b]!);
    const branch = (branches: Formula[]): Formula | undefined =>
      this.conjoin(this.variables[a] === top ? branches[a]! : a, this.variables[b] === top ? branches[b]! : b);
    const low = branch(this.ifFalse);
    const high = low === undefined ? undefined : branch(this.ifTrue);
    if (low === undefined || high === undefined) return undefined;
    const conjunction = this.decision(top, low, high);
    this.conjunctions.set(a * KEY_BASE + b, conjunction);
    return conjunction;
  }

  private decision(variable: number, low: Formula, high: Formula): Formula {
    if (low === high) return low;
    const decisions = this.unique[variable]!;
    let formula = decisions.get(low * KEY_BASE + high);
    if (formula === undefined) {
      formula = this.variables.push(variable) - 1;
      this.ifFalse.push(low);
      this.ifTrue.push(high);
      decisions.set(low * KEY_BASE + high, formula);
    }
    return formula;
  }
}
