import type { Stage } from "./stage.ts";

/** One way to do a case's work, as a whole process. */
export interface Runner {
  name: string;
  command: string[];
  env?: Record<string, string>;
  /** Slow enough that one run says all, and that it may be stopped. It comes after pipe. */
  once?: boolean;
  /** Untimed, before each run. Its folder, in which it runs, is new. */
  before?(dir: string): Promise<unknown>;
  /** Throws unless the work was done right. May give a remark, such as the size of the files. */
  check(dir: string, printed: string): Promise<unknown>;
}

/** `of` may take at most this many times as long as `to`. Both are runners' names. */
export interface Target {
  of?: string;
  to: string;
  atMost: number;
  measure?: "seconds" | "megabytes";
}

export interface Case {
  name: string;
  title: string;
  /** Besides MySQL. */
  servers?: string[];
  peers?: string[];
  /** Offer TLS, which otherwise is off since not every peer speaks it by default. */
  tls?: boolean;
  /** Where three would take too long, or say too little. */
  rounds?: number;
  targets: Target[];
  runners(stage: Stage): Promise<(Runner | undefined)[]>;
}

export const timesFaster = (times: number, peer: string): Target => ({ to: peer, atMost: 1 / times });
export const within = (atMost: number, floor = "floor"): Target => ({ to: floor, atMost });
