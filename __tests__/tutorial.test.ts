/** Holds the tutorial's figures against the code. tutorial.long.test.ts runs its commands. */
import { OPNSENSE_PRIVILEGES, PROXMOX_COMMANDS } from "../cli/accounts";
import { listStages } from "../cli/progress/stages";
import { siteSchema } from "../model/site/schema";
import { BOOT_HOST_SIZE, defaultSize } from "../model/topology";
import { readPage } from "./support/manual";

const page = readPage("docs/tutorial.md");

/** Returns the cells below the heading of the table that has this first column. */
function readTable(firstColumn: string): string[][] {
  const table = page.split("\n\n").find((block) => block.startsWith(`| ${firstColumn} `))!;
  const rows = table.split("\n").slice(2);
  return rows.map((row) => row.split(/ *\| */).slice(1, -1));
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

test("the stages, their times and the total are those that `up` shows", () => {
  const table = listStages(siteSchema.shape.timeouts.parse({}), "install");
  const stages = Object.values(table).filter((stage) => stage !== table.settings && stage !== table.others);
  const format = (minutes?: number): string => (minutes ? `${minutes} min` : "");
  expect(readTable("Stage").map((row) => row.slice(0, 3))).toEqual(
    stages.map(({ title, usualMinutes, limitMinutes }) => [title, format(usualMinutes), format(limitMinutes)]),
  );
  expect(page).toContain(`about ${sum(stages.map(({ usualMinutes = 0 }) => usualMinutes))} minutes`);
});

test("the picture shows today's stages", () => {
  const picture = readPage("docs/up.svg").replace(/<[^>]*>/g, "");
  expect(readTable("Stage").filter(([title]) => !picture.includes(title))).toEqual([]);
});

test.each(readTable("Control-plane nodes"))("%s masters and %s workers need what the page says", (...row) => {
  const [masters, workers] = row.map(Number);
  const lasting = [
    BOOT_HOST_SIZE,
    ...Array.from({ length: masters }, () => defaultSize("master", masters === 1)),
    ...Array.from({ length: workers }, () => defaultSize("worker", masters === 1)),
  ];
  const all = [...lasting, defaultSize("bootstrap", masters === 1)];
  expect(row.slice(2)).toEqual([
    ...[all, lasting].map((vms) => `${sum(vms.map(({ memoryMiB }) => memoryMiB)) / 1024} GiB`),
    `${sum(all.map(({ diskGiB }) => diskGiB))} GiB`,
    `${Math.max(...all.map(({ cores }) => cores))}`,
  ]);
});

test("the accounts are those that `init` prints", () => {
  expect(page).toContain(PROXMOX_COMMANDS.join("\n"));
  expect(page).toContain(OPNSENSE_PRIVILEGES.map((privilege) => `- ${privilege}\n`).join(""));
});
