/** These helpers word the lists, counts and times in a finding. */
import { counted } from "../model/text";

/** Joins items as "a", "a and b", or "a, b, c and 7 more". */
export function listed(items: readonly string[], most = 4): string {
  const shown = items.length > most ? [...items.slice(0, most - 1), `${items.length - most + 1} more`] : items;
  return shown.length < 2 ? shown.join("") : `${shown.slice(0, -1).join(", ")} and ${shown.at(-1)}`;
}

export const GIB = 2 ** 30;

export function duration(ms: number): string {
  const seconds = Math.round(Math.abs(ms) / 1000);
  if (seconds < 120) return counted(seconds, "second");
  if (seconds < 7200) return counted(Math.round(seconds / 60), "minute");
  return seconds < 3 * 86_400
    ? counted(Math.round(seconds / 360) / 10, "hour")
    : counted(Math.round(seconds / 86_400), "day");
}

export const gibibytes = (bytes: number): string => `${Math.max(0, Math.round((bytes / GIB) * 10) / 10)} GiB`;

export const moment = (time: number): string => new Date(time).toISOString().replace(/T(.{8}).*/, " $1 UTC");

/** Puts another program's text on one line, and shortens it. */
export function excerpt(text = "", most = 220): string {
  const line = text.replace(/\s+/g, " ").trim();
  return line.length > most ? `${line.slice(0, most - 3)}...` : line;
}
