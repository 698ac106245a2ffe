import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { type Pipeline, Refusal } from "../parser/index.ts";
import { Environment } from "../planner/environment.ts";
import { type Sessions, withSessions } from "../planner/sessions.ts";
import { retrying } from "./retry.ts";

/** Lends an environment for one call. Whatever it throws has had the secrets taken out. */
export async function withEnvironment<T>(
  { pipeline, scratchRoot }: { pipeline: Pipeline; scratchRoot?: string },
  use: (environment: Environment) => Promise<T>,
): Promise<T> {
  const environment = new Environment(pipeline, scratchRoot);
  try {
    return await use(environment);
  } catch (error) {
    if (!(error instanceof Refusal)) throw environment.secrets.maskError(error);
    const mask = (text: string) => environment.secrets.mask(text);
    throw new Refusal(
      error.diagnostics.map((each) => ({ ...each, message: mask(each.message), hints: each.hints.map(mask) })),
      error.sources,
    );
  } finally {
    await environment.close();
  }
}

/** Sessions that write nothing, opened again after a passing error. */
export function looking<T>(
  environment: Environment,
  signal: AbortSignal | undefined,
  look: (sessions: Sessions) => Promise<T>,
): Promise<T> {
  const options = { label: "plan", readOnly: true, signal: signal ?? new AbortController().signal };
  return retrying(environment.pipeline, options.signal, () => withSessions(environment, options, look));
}

/** For calls that only look: their scratch files stay out of the working folder. */
export function lookAt<T>(
  pipeline: Pipeline,
  signal: AbortSignal | undefined,
  look: (sessions: Sessions) => Promise<T>,
): Promise<T> {
  return withEnvironment({ pipeline }, (environment) => looking(environment, signal, look));
}

/** Removes the scratch folders of processes that were killed. */
export async function sweepScratch(scratchRoot: string): Promise<void> {
  for (const name of await readdir(scratchRoot)) {
    const pid = Number(/^pipe-(\d+)-/.exec(name)?.[1]);
    if (pid && !isAlive(pid)) await rm(join(scratchRoot, name), { recursive: true, force: true });
  }
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
