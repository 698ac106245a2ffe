import { renderPath, type Scope, type Task } from "../parser/index.ts";

/** A task's `files` in name order, relative to the file that declares it. */
export async function scriptsOf({ options, dir }: Task, scope: Scope): Promise<string[]> {
  if (options.files === undefined) return [];
  const { glob } = await import("tinyglobby");
  return (await glob(renderPath(options.files, scope), { cwd: dir })).sort();
}
