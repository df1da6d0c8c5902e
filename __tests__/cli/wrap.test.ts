import { stripVTControlCharacters } from "node:util";
import { formatFindings } from "../../cli/output";
import { wrapMessage, wrapText } from "../../cli/wrap";
import { error } from "../../model/findings";

test("a long line breaks between words, and hangs under its text", () => {
  expect(wrapText("Nodes\n\n  low  adds worker-0 at 192.168.50.21: VM, DNS, lease", 30).split("\n")).toEqual([
    "Nodes",
    "",
    "  low  adds worker-0 at",
    "         192.168.50.21: VM,",
    "         DNS, lease",
  ]);
});

test("colours take no room, and a word that is too long stays whole", () => {
  expect(wrapText("\x1b[31mabcd\x1b[39m efghi", 10)).toBe("\x1b[31mabcd\x1b[39m efghi");
  expect(wrapText("  0123456789abc def", 10)).toBe("  0123456789abc\n    def");
});

test("a message never breaks a command, in backticks or on a line of its own", () => {
  const message = "The VM is locked. Read `qm config 101` on its host, or run:\n  qm unlock 101 && qm destroy 101";
  expect(wrapMessage(message, 28).split("\n")).toEqual([
    "The VM is locked. Read",
    "`qm config 101` on its host,",
    "or run:",
    "  qm unlock 101 && qm destroy 101",
  ]);
  expect(wrapMessage(message, Infinity)).toBe(message);
  expect(wrapMessage("a lone ` is a word", 8)).toBe("a lone `\nis a\nword");
});

test("a finding is wrapped inside its column, and only when a width is given", () => {
  const findings = [error("file", "a", "one two three four", "five six seven eight")];
  const lines = (columns?: number) => stripVTControlCharacters(formatFindings(findings, columns)).split("\n");
  expect(lines(31)).toEqual([
    "error    file  a: one two three",
    "               four",
    "               five six seven",
    "               eight",
  ]);
  expect(lines()).toEqual(["error    file  a: one two three four", "               five six seven eight"]);
});
