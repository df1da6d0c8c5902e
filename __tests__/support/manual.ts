/** The pages of the manual, and their code blocks. */
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../../model/package";

const names = readdirSync(join(packageRoot, "docs")).filter((name) => name.endsWith(".md"));

export const PAGES = ["README.md", ...names.map((name) => `docs/${name}`)];

export const readPage = (page: string): string => readFileSync(join(packageRoot, page), "utf8");

export interface Block {
  /** The page and the line, as in "docs/pools.md:6". */
  readonly place: string;
  readonly text: string;
}

/** Returns the fenced blocks in one of these languages, also those inside a list. */
export function listBlocks(page: string, ...languages: string[]): Block[] {
  const content = readPage(page);
  return [...content.matchAll(/^( *)(`{3,})(\w*).*\n([^]*?)^\1\2$/gm)]
    .filter(([, , , language]) => languages.includes(language))
    .map(({ 1: indent, 4: text, index }) => ({
      place: `${page}:${content.slice(0, index).split("\n").length}`,
      text: text.replace(new RegExp(`^${indent}`, "gm"), ""),
    }));
}
