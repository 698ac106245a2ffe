import { Catalog } from "../../planner/catalog.ts";
import type { Load } from "../../planner/plan.ts";
import type { Sessions } from "../../planner/sessions.ts";

/** An older answer is asked for again. */
const FRESH_MS = 1000;
/** At a slower pace than so many loads in that time, a question for each costs little. */
const BRISK = 10;
const MOST_AHEAD = 50;

interface Answer {
  askedAt: number;
  catalog: Promise<Catalog | undefined>;
}

/**
 * For a small table, asking for its definition and its target's newest commit takes longer than the load. So while
 * loads follow each other quickly, one asks on behalf of those next in line. A commit that is out of date by then does
 * no harm: its successor's number is taken, and the load writes nothing.
 */
export class Lookahead {
  readonly #inLine = new Set<Load>();
  readonly #answers = new Map<Load, Answer>();
  #starts: number[] = [];

  /** The load waits for nothing but a free place. */
  expect(load: Load): void {
    if (!load.sharesTarget) this.#inLine.add(load);
  }

  /** The catalog that a load starts with. Only its first attempt may find something in it. */
  async catalogFor(load: Load, sessions: Sessions): Promise<Catalog> {
    if (!this.#inLine.has(load)) return new Catalog(sessions);
    const now = performance.now();
    const isFresh = (time = -Infinity) => now - time < FRESH_MS;
    this.#starts = [...this.#starts.filter(isFresh), now];
    this.#inLine.delete(load);
    if (!isFresh(this.#answers.get(load)?.askedAt) && this.#starts.length >= BRISK) this.#ask(load, sessions, now);
    const answer = this.#answers.get(load);
    this.#answers.delete(load);
    return new Catalog(sessions, isFresh(answer?.askedAt) ? await answer?.catalog : undefined);
  }

  #ask(load: Load, sessions: Sessions, askedAt: number): void {
    const loads = [load];
    for (const next of this.#inLine) {
      if (loads.length > Math.min(this.#starts.length, MOST_AHEAD)) break;
      if (`${next.connections}` === `${load.connections}`) loads.push(next);
    }
    // Each then asks for itself, and so gets only the errors that are its own.
    const catalog = lookUp(loads, new Catalog(sessions)).catch(() => undefined);
    for (const each of loads) this.#answers.set(each, { askedAt, catalog });
  }
}

async function lookUp(loads: Load[], catalog: Catalog): Promise<Catalog> {
  for (const connection of loads[0]?.connections ?? []) {
    await catalog.prefetchCommits(connection, loads);
    await catalog.prefetchSources(connection, loads);
  }
  return catalog;
}
