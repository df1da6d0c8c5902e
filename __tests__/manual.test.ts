import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse } from "yaml";
import { packageRoot } from "../model/package";
import { checkSite } from "../model/site/check";
import { PAGES, listBlocks, readPage } from "./support/manual";

const prose = (page: string) => readPage(page).replace(/^(`{3,})[^]*?^\1$/gm, "");
const anchorsOf = (page: string) =>
  [...prose(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test.each(PAGES)("every link in %s leads somewhere", (page) => {
  const broken = [...prose(page).matchAll(/\]\((?!https:)([^)#]*)(?:#([^)]+))?\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(packageRoot, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test("the README lists every page, and its site file has no finding", () => {
  expect(PAGES.slice(1).filter((page) => !readPage("README.md").includes(`](${page})`))).toEqual([]);
  expect(checkSite(parse(listBlocks("README.md", "yaml")[0].text)).findings).toEqual([]);
});

test("docs/commands.md has every command and option", () => {
  const declared = readPage("cli/main.ts").matchAll(/ommand\("([a-z]+)"|[oO]ption\("(?:-\w, )?(--[a-z-]+)/g);
  const names = [...declared].map(([, command, option]) => command ?? option);
  expect(names).toEqual(expect.arrayContaining(["up", "--yes", "--trust"]));
  expect(names.filter((name) => !new RegExp(`\`${name}[\` ]`).test(readPage("docs/commands.md")))).toEqual([]);
});
