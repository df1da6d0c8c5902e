/** This module reads the lines of `journalctl`, in its short, ISO, full and monotonic formats. */
import { DAY_MS } from "../../../../../model/time";

export interface Entry {
  /** The time is in milliseconds, on the journal's own scale. It is absent in a line that continues the one before. */
  readonly at?: number;
  /** If this is true, the time counts from the boot, and no step of the clock moves it. */
  readonly isSinceBoot?: boolean;
  readonly text: string;
}

const MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec";
/** The pattern matches the rest of the time, the host, and the program. */
const SOURCE = String.raw`\S* (?:[A-Z]{3,4} )?\S+ (?:[^\s:]+: ?)?`;
const ISO = new RegExp(String.raw`^(?:\w{3} )?\d{4}-(\d\d)-(\d\d)[T ](\d\d:\d\d:\d\d)${SOURCE}`);
const SHORT = new RegExp(String.raw`^(\S{1,12}) +(\d\d?) (\d\d:\d\d:\d\d)${SOURCE}`);
const MONOTONIC = /^\[ *(\d+\.\d{6})\] \S+ (?:[^\s:]+: ?)?/;
/** The first line of older journals says when they begin, also when only their end is shown. */
const HEADER = /^-- (?:Logs begin|Journal begins) at \S+ \d{4}-(\d\d)-(\d\d) (\d\d:\d\d:\d\d)/;

export class Journal {
  private last?: number;

  read(line: string): Entry {
    const [start, uptime] = MONOTONIC.exec(line) ?? [];
    if (start) return { at: Number(uptime) * 1000, isSinceBoot: true, text: line.slice(start.length) };
    const [prefix, month, day, time] = HEADER.exec(line) ?? ISO.exec(line) ?? SHORT.exec(line) ?? [];
    if (!prefix || !month || !day || !time) return { text: line };
    const seconds = time.split(":").reduce((sum, part) => sum * 60 + Number(part), 0);
    this.last = this.nearestDay(parseMonth(month), Number(day)) + seconds * 1000;
    return { at: this.last, text: line.slice(prefix.length) };
  }

  /**
   * The short format has no year, and names the month in the reader's language, so the date nearest the last line's is
   * taken.
   */
  private nearestDay(month: number | undefined, day: number): number {
    const last = new Date(this.last ?? Date.UTC(2001, month ?? 0, day));
    const [year, lastMonth] = [last.getUTCFullYear(), last.getUTCMonth()];
    const dates = [0, 1, -1].map((step) =>
      month === undefined ? Date.UTC(year, lastMonth + step, day) : Date.UTC(year + step, month, day),
    );
    const distance = (date: number): number => Math.abs(date + DAY_MS / 2 - last.getTime());
    return dates.reduce((best, date) => (distance(date) < distance(best) ? date : best));
  }
}

function parseMonth(name: string): number | undefined {
  const index = /^\d/.test(name) ? parseInt(name) - 1 : name.length === 3 ? MONTHS.indexOf(name) / 3 : -1;
  return Number.isInteger(index) && index >= 0 ? index : undefined;
}
