import type { Duck } from "../../data/engine.ts";
import type { Address, Table } from "../table.ts";
import { describeTables, folded } from "./catalog.ts";

/**
 * What a database's tables look like. Describing one costs as much as describing all, and while the file is open
 * nobody else can change it, so an answer is kept until a statement of our own may have changed it.
 */
export class Descriptions {
  readonly #known = new Map<string, { address: Address; table: Table | undefined }>();
  /** Those that were forgotten all at once, or asked for before there was a file. They come along with the next question. */
  #likely: Address[] = [];
  /** Counts the changes. An answer is kept only if none to its table came while it was on its way. */
  #clock = 0;
  #allChangedAt = 0;
  readonly #changedAt = new Map<string, number>();

  async of(duck: Duck, addresses: Address[]): Promise<(Table | undefined)[]> {
    const known = addresses.map((address) => this.#known.get(folded(address)));
    if (known.every((entry) => entry !== undefined)) return known.map(({ table }) => table);
    const [asked, askedAt] = [[...addresses, ...this.#likely.splice(0)], this.#clock];
    const tables = await describeTables(duck, asked);
    for (const [i, address] of asked.entries()) {
      const changedAt = Math.max(this.#allChangedAt, this.#changedAt.get(folded(address)) ?? 0);
      // A view changes with its tables.
      if (changedAt <= askedAt && !tables[i]?.view) this.#known.set(folded(address), { address, table: tables[i] });
    }
    return tables.slice(0, addresses.length);
  }

  /** With no file there is no table. By the next question there may be. */
  withoutFile(addresses: Address[]): undefined[] {
    for (const address of addresses) this.#likely.push(address);
    return addresses.map(() => undefined);
  }

  forget(address: Address): void {
    this.#known.delete(folded(address));
    this.#changedAt.set(folded(address), ++this.#clock);
  }

  forgetAll(): void {
    for (const { address } of this.#known.values()) this.#likely.push(address);
    this.#known.clear();
    this.#allChangedAt = ++this.#clock;
  }
}
