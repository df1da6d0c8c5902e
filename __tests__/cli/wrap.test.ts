import { wrapText } from "../../cli/wrap";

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
