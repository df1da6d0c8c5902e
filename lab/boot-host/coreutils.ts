import { createHash } from "node:crypto";
import { posix } from "node:path";
import { errorMessage } from "../../model/errors";
import { getopt, type Command } from "./shell";

function octal(mode: string): number {
  if (!/^[0-7]{3,4}$/.test(mode)) throw new Error(`invalid mode '${mode}'`);
  return parseInt(mode, 8);
}

const install: Command = (args, { disk }) => {
  const { values, positionals } = getopt(args, {
    directory: { type: "boolean", short: "d" },
    D: { type: "boolean", short: "D" },
    mode: { type: "string", short: "m", default: "0755" },
    owner: { type: "string", short: "o", default: disk.user },
  });
  const { owner, mode } = values;
  if (owner !== "root" && !disk.find(`/home/${owner}`)) throw new Error(`invalid user '${owner}'`);
  if (owner !== disk.user && disk.user !== "root") throw new Error("cannot change ownership: Operation not permitted");
  const [source = "", target = ""] = positionals;
  if (!values.directory) {
    if (positionals.length !== 2) throw new Error("expected a source and a destination");
    const content = source === "/dev/null" ? "" : disk.read(source);
    if (values.D) disk.makeFolders(posix.dirname(target));
    if (disk.find(target)) disk.unlink(target);
    disk.write(target, content);
  }
  for (const path of values.directory ? positionals : [target]) {
    const inode = values.directory ? disk.makeFolders(path) : disk.get(path);
    disk.chmod(inode, octal(mode), path);
    inode.owner = owner;
  }
};

const dd: Command = (args, { disk, stdin }) => {
  const odd = args.find((arg) => !/^(of=.+|status=none)$/s.test(arg));
  if (odd) throw new Error(`unrecognized operand '${odd}'`);
  const output = args.find((arg) => arg.startsWith("of="));
  if (!output) return { stdout: stdin.toString() };
  disk.write(output.slice("of=".length), stdin);
  return {};
};

const rm: Command = (args, { disk }) => {
  const { values, positionals } = getopt(args, { force: { type: "boolean", short: "f" } });
  for (const path of positionals) if (!values.force || disk.find(path)) disk.unlink(path);
};

const chmod: Command = ([mode = "", ...paths], { disk }) => {
  for (const path of paths) disk.chmod(disk.get(path), octal(mode), path);
};

const sha256sum: Command = (args, { disk }) => {
  let [stdout, stderr] = ["", ""];
  for (const path of getopt(args, {}).positionals) {
    try {
      stdout += `${createHash("sha256").update(disk.read(path)).digest("hex")}  ${path}\n`;
    } catch (error) {
      stderr += `sha256sum: ${errorMessage(error)}\n`;
    }
  }
  return { code: stderr ? 1 : 0, stdout, stderr };
};

const env: Command = (args, process) => {
  const first = args.findIndex((arg) => !/^\w+=/.test(arg));
  const added = args.slice(0, first).map((arg) => arg.split(/=(.*)/s, 2) as [string, string]);
  return process.run(args.slice(first), { env: { ...process.env, ...Object.fromEntries(added) } });
};

export const coreutils: Record<string, Command> = { install, dd, rm, chmod, sha256sum, env };
