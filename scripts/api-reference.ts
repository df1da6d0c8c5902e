/** docs/api.md, from what index.ts exports and the comments on it. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import { packageRoot } from "../model/package";

type Declared = ts.ClassDeclaration | ts.InterfaceDeclaration | ts.TypeAliasDeclaration | ts.FunctionDeclaration;
type Link = (text: string) => string;

interface Row {
  readonly name: string;
  /** The cells before the meaning. */
  readonly cells: readonly string[];
  readonly meaning: string;
}

const HEADER = `# API reference

Generated from the source by \`npm run docs\`. [Constructs](constructs.md) shows these in use. A class that implements
\`ITerraformDependable\` or extends \`OpnsenseObjects\` can stand in a \`dependsOn\`. Props that extend
[Ordered](#ordered) take a \`dependsOn\` of their own. A single record or reservation does neither, since it is
applied with its zone or subnet.`;

const GROUPS = {
  values: "## Classes and functions",
  types: "## Props and types",
  l1: `## L1 resources

Each class is one Terraform resource, and is made as \`new TfDnsZone(scope, id, values, options?)\`. Its values have their
Terraform names. [Escape hatches](constructs.md#escape-hatches) shows how to reach and change one.`,
};

const parse = (file: string): ts.SourceFile =>
  ts.createSourceFile(file, readFileSync(file, "utf8"), ts.ScriptTarget.Latest, true);
const displayName = ({ name }: ts.NamedDeclaration): string => name?.getText() ?? "constructor";
const oneLine = (text: string): string => text.replace(/\s+/g, " ").trim();
const has = (node: ts.Declaration, flags: ts.ModifierFlags): boolean => (ts.getCombinedModifierFlags(node) & flags) > 0;

const isDeclared = (node: ts.Node): node is Declared =>
  ts.isClassDeclaration(node) ||
  ts.isInterfaceDeclaration(node) ||
  ts.isTypeAliasDeclaration(node) ||
  ts.isFunctionDeclaration(node);

function listExports(root: string): Declared[] {
  return parse(join(root, "index.ts"))
    .statements.filter(ts.isExportDeclaration)
    .flatMap(({ moduleSpecifier, exportClause }) => {
      const names =
        exportClause && ts.isNamedExports(exportClause) ? exportClause.elements.map(displayName) : undefined;
      return parse(join(root, `${(moduleSpecifier as ts.StringLiteral).text}.ts`))
        .statements.filter(isDeclared)
        .filter((node) => has(node, ts.ModifierFlags.Export) && (names?.includes(displayName(node)) ?? true));
    })
    .sort((a, b) => displayName(a).localeCompare(displayName(b), "en"));
}

/** It reads the text itself, since TypeScript takes a word after @ for a tag wherever it stands. */
function readComment(node: ts.Node): { text: string; fallback: string; isInternal: boolean } {
  const raw = ts.getJSDocCommentsAndTags(node).find(ts.isJSDoc)?.getText() ?? "";
  const [text = "", fallback = ""] = oneLine(raw.slice(3, -2).replace(/^\s*\* ?/gm, "")).split(/ ?@default (?:- )?/);
  return { text, fallback, isInternal: text.startsWith("@internal") };
}

function renderSignature(node: ts.SignatureDeclaration): string {
  const parameters = node.parameters.map(({ name, type, initializer, questionToken, dotDotDotToken }) => {
    const shown = ts.isIdentifier(name) ? name.text : ts.isConstructorDeclaration(node) ? "props" : "options";
    return `${dotDotDotToken ? "..." : ""}${shown}${(initializer ?? questionToken) ? "?" : ""}: ${type?.getText()}`;
  });
  return oneLine(`(${parameters.join(", ")})${node.type ? `: ${node.type.getText()}` : ""}`);
}

function renderTable(head: readonly string[], rows: readonly Row[]): string {
  if (rows.length === 0) return "";
  const titles = [...head, "Meaning"];
  return [titles, titles.map(() => "---"), ...rows.map(({ cells, meaning }) => [...cells, meaning])]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`)
    .join("\n");
}

const isPublic = (member: ts.Declaration): boolean =>
  !has(member, ts.ModifierFlags.NonPublicAccessibilityModifier) && !readComment(member).isInternal;

function listProps(node: ts.InterfaceDeclaration, link: Link): Row[] {
  return node.members.filter(ts.isPropertySignature).map((member) => {
    const { text, fallback } = readComment(member);
    const type = link(oneLine(member.type?.getText() ?? "").replaceAll("readonly ", ""));
    const cells = [`\`${displayName(member)}\``, type, member.questionToken ? fallback || "none" : "required"];
    return { name: displayName(member), cells, meaning: text };
  });
}

/** Undefined for what is no member of its own, such as an interface's prop. */
function renderMember(owner: string, member: ts.NamedDeclaration): string | undefined {
  const prefix = has(member, ts.ModifierFlags.Static) ? "static " : "";
  if (ts.isConstructorDeclaration(member)) return `new ${owner}${renderSignature(member)}`;
  if (ts.isMethodDeclaration(member) || ts.isMethodSignature(member))
    return prefix + displayName(member) + renderSignature(member);
  if (ts.isGetAccessor(member)) return `${displayName(member)}: ${member.type?.getText()}`;
  if (!ts.isPropertyDeclaration(member) && !ts.isParameter(member)) return undefined;
  const value = member.type ? `: ${member.type.getText()}` : ` = ${member.initializer?.getText()}`;
  return `${prefix}${displayName(member)}${member.questionToken ? "?" : ""}${value}`;
}

function listMembers(node: ts.ClassDeclaration | ts.InterfaceDeclaration, link: Link): Row[] {
  const members: ts.NamedDeclaration[] = [...node.members];
  const constructors = members.filter(ts.isConstructorDeclaration);
  const parameters = constructors.flatMap((each) => each.parameters.filter(({ modifiers }) => modifiers));
  return [...new Set([...constructors, ...parameters, ...members])].filter(isPublic).flatMap((member) => {
    const shown = renderMember(displayName(node), member);
    return shown ? [{ name: displayName(member), cells: [link(shown)], meaning: readComment(member).text }] : [];
  });
}

function renderBases({ heritageClauses }: ts.ClassDeclaration | ts.InterfaceDeclaration, link: Link): string {
  const sentences = (heritageClauses ?? []).map(({ token, types }) => {
    // A base that a function makes is an L1 class of the bundled provider.
    const names = types.map((type) => link(ts.isCallExpression(type.expression) ? "TfResource" : type.getText()));
    return `${token === ts.SyntaxKind.ImplementsKeyword ? "Implements" : "Extends"} ${names.join(", ")}.`;
  });
  return sentences.join(" ");
}

interface Section {
  readonly blocks: readonly string[];
  /** The names of what has no comment. */
  readonly unexplained: readonly string[];
}

function renderSection(node: Declared, link: Link): Section {
  const [name, { text }] = [displayName(node), readComment(node)];
  const lead = { blocks: [`### ${name}`, text], unexplained: text ? [] : [name] };
  if (ts.isFunctionDeclaration(node)) return { ...lead, blocks: [...lead.blocks, link(name + renderSignature(node))] };
  if (ts.isTypeAliasDeclaration(node)) return { ...lead, blocks: [...lead.blocks, link(oneLine(node.type.getText()))] };
  const props = ts.isInterfaceDeclaration(node) ? listProps(node, link) : [];
  const members = listMembers(node, link);
  const bare = [...props, ...members].filter(({ meaning }) => !meaning).map((row) => `${name}.${row.name}`);
  return {
    blocks: [
      ...lead.blocks,
      renderBases(node, link),
      renderTable(["Prop", "Type", "Default"], props),
      renderTable(["Member"], members),
    ],
    unexplained: [...lead.unexplained, ...bare],
  };
}

function chooseGroup(node: Declared): keyof typeof GROUPS {
  if (displayName(node).startsWith("Tf")) return "l1";
  return ts.isClassDeclaration(node) || ts.isFunctionDeclaration(node) ? "values" : "types";
}

/** Throws if an export, a prop or a member has no comment that says what it means. */
export function apiReference(root = packageRoot): string {
  const all = listExports(root);
  const names = new RegExp(`(?<!new )\\b(${all.map(displayName).join("|")})\\b(?!\\()`, "g");
  const link: Link = (text) =>
    `<code>${text
      .replace(/[<>[\]]/g, (mark) => `&#${mark.charCodeAt(0)};`)
      .replace(names, (name) => `[${name}](#${name.toLowerCase()})`)}</code>`;
  const sections = all.map((node) => ({ group: chooseGroup(node), ...renderSection(node, link) }));
  const unexplained = sections.flatMap((section) => section.unexplained);
  if (unexplained.length > 0)
    throw new Error(`These need a comment that says what they mean: ${unexplained.join(", ")}`);
  const blocks = Object.entries(GROUPS).flatMap(([group, heading]) => [
    heading,
    ...sections.filter((section) => section.group === group).flatMap((section) => section.blocks),
  ]);
  return `${[HEADER, ...blocks].filter(Boolean).join("\n\n")}\n`;
}
