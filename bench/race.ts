import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, readFile, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { glob } from "tinyglobby";
import type { Runner } from "./case.ts";

interface Lap {
  seconds: number;
  /** Of the runner's own processes, not the servers'. */
  cpu: number;
  megabytes: number;
  /** It was ended for taking too long, so `seconds` is a lower bound. */
  stopped: boolean;
}

export interface Result extends Lap {
  name: string;
  laps: number[];
  remark: string;
}

interface Rules {
  rounds: number;
  /** A slow peer is stopped once it has taken this many times as long as the first runner. */
  patience: number;
}

/** In seconds. */
const LEAST_PATIENCE = 60;

/** Runs them in turn, round after round, so that a busy moment falls on all alike. Gives medians. */
export async function race(runners: Runner[], root: string, { rounds, patience }: Rules): Promise<Result[]> {
  const entries = runners.map((runner) => ({ runner, laps: [] as Lap[], remark: "" }));
  const runs = join(root, "run");
  await mkdir(runs, { recursive: true });
  for (let round = 0; round < rounds; round++) {
    for (const entry of entries.filter(({ runner }) => round === 0 || !runner.once)) {
      const { runner, laps } = entry;
      const dir = await mkdtemp(join(runs, "lap-"));
      await runner.before?.(dir);
      const limit = Math.max(LEAST_PATIENCE, patience * (entries[0]?.laps[0]?.seconds ?? 0));
      const { printed, ...lap } = await timed(runner, dir, runner.once ? limit : undefined);
      laps.push(lap);
      if (round === 0 && !lap.stopped) entry.remark = await checked(runner, dir, printed);
      await removeLargeFiles(dir);
    }
  }
  return entries.map(({ runner, laps, remark }) => ({
    name: runner.name,
    seconds: median(laps.map((lap) => lap.seconds)),
    cpu: median(laps.map((lap) => lap.cpu)),
    megabytes: median(laps.map((lap) => lap.megabytes)),
    stopped: laps.some((lap) => lap.stopped),
    laps: laps.map((lap) => lap.seconds),
    remark,
  }));
}

async function checked({ name, check }: Runner, dir: string, printed: string): Promise<string> {
  const remark = await check(dir, printed).catch((cause) => {
    throw new Error(`${name} gave a wrong result: ${cause.message}`, { cause });
  });
  return typeof remark === "string" ? remark : "";
}

/** Small ones stay to the end: right after thousands were deleted, ext4 can take many times as long to make a file. */
async function removeLargeFiles(dir: string): Promise<void> {
  for (const path of await glob("**", { cwd: dir, absolute: true, dot: true })) {
    if ((await stat(path)).size > 2 ** 20) await rm(path);
  }
}

async function timed({ name, command, env }: Runner, dir: string, limit?: number) {
  const usage = join(dir, "../usage");
  const started = performance.now();
  const child = spawn("time", ["--quiet", "--output", usage, "--format", "%U %S %M", ...command], {
    cwd: dir,
    // With extra certificates Node takes several times as long to start, which would flatter any ratio to it.
    env: { ...process.env, NODE_EXTRA_CA_CERTS: undefined, ...env },
    stdio: ["ignore", "pipe", "pipe"],
    detached: true,
  });
  let [printed, complaints, stopped] = ["", "", false];
  child.stdout.on("data", (chunk) => (printed += chunk));
  child.stderr.on("data", (chunk) => (complaints += chunk));
  const stop = () => (stopped = process.kill(-Number(child.pid), "SIGKILL"));
  const timer = limit === undefined ? undefined : setTimeout(stop, limit * 1000);
  const [code] = await once(child, "close");
  const seconds = (performance.now() - started) / 1000;
  clearTimeout(timer);
  if (stopped) return { seconds, cpu: Number.NaN, megabytes: Number.NaN, stopped, printed };
  if (code !== 0) throw new Error(`${name} failed (${code}):\n${(printed + complaints).slice(-2000)}`);
  const [user = 0, system = 0, kibibytes = 0] = (await readFile(usage, "utf8")).split(" ").map(Number);
  return { seconds, cpu: user + system, megabytes: (kibibytes * 1024) / 1e6, stopped, printed };
}

function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (Number(sorted[Math.floor(middle)]) + Number(sorted[Math.ceil(middle)])) / 2;
}
