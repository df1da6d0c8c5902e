/** Searches files and output for secrets, also inside saved plans and under any depth of base64. */
import { execFileSync } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";

/** Each secret's marker by its name. A marker is a part of the secret that no escaping changes. */
export type Markers = Record<string, string>;

function listReadings(text: string, depth = 4): string[] {
  if (depth === 0) return [text];
  // A run can begin in the middle of a group, such as after the n of an escaped line break.
  const runs = text.match(/[A-Za-z0-9+/]{16,}/g) ?? [];
  const decoded = [0, 1, 2, 3].map((skip) =>
    runs.map((run) => Buffer.from(run.slice(skip), "base64").toString("latin1")).join("\0"),
  );
  return [text, ...(runs.length > 0 ? decoded.flatMap((each) => listReadings(each, depth - 1)) : [])];
}

/** Lists the names of the secrets that a text gives away. */
export function findLeaks(text: string, markers: Markers): string[] {
  const readings = listReadings(text);
  return Object.keys(markers).filter((name) => readings.some((reading) => reading.includes(markers[name])));
}

/** A saved plan is a zip archive, of which all members are read. */
export function readUnpacked(file: string): string {
  const bytes = readFileSync(file);
  const isArchive = bytes.subarray(0, 2).toString() === "PK";
  return (isArchive ? execFileSync("unzip", ["-p", file], { maxBuffer: 2 ** 28 }) : bytes).toString("latin1");
}

/** Lists "FILE: SECRET" for each secret in a file below the folders. Links are not followed. */
export function findLeaksInFolders(folders: string[], markers: Markers): string[] {
  return folders.flatMap((folder) =>
    readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return findLeaksInFolders([path], markers);
      return entry.isFile() ? findLeaks(readUnpacked(path), markers).map((name) => `${path}: ${name}`) : [];
    }),
  );
}

/** Returns a line from the middle of a PEM key, past the part that all keys of its kind share. */
export const markKey = (pem: string): string => pem.split("\n")[3];
