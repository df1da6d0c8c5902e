/** The direction of imports. docs/architecture.md explains the layers. */

/** A file may import from its own layer and from those before it. It belongs to the first layer that matches. */
const LAYERS = {
  model: "^model/",
  systems: "^systems/[^/]+/(?!live/)",
  constructs: "^(constructs/|stacks/|index\\.ts|main\\.ts)",
  review: "^review/",
  net: "^net/",
  project: "^project/",
  clients: "^systems/[^/]+/live/(?!checks/|resources/)",
  survey: "^checks/(?!index\\.ts)",
  checks: "^(systems/[^/]+/live/checks/|checks/index\\.ts)",
  protocol: "^provider/(protocol/|session\\.ts)",
  operations: "^operations/",
  resources: "^systems/[^/]+/live/resources/",
  provider: "^provider/(index|main|recovery|sealing)\\.ts",
  lab: "^lab/",
  cli: "^cli/",
  tools: "^(scripts|bench|examples|__tests__)/",
};

const paths = Object.values(LAYERS);
const forbid = (name, from, to) => ({ name, severity: "error", from, to });

module.exports = {
  forbidden: [
    forbid("no-circle", {}, { circular: true }),
    forbid("file-in-no-layer", { pathNot: paths }, {}),
    ...Object.keys(LAYERS)
      .slice(0, -1)
      .map((name, at) => forbid(`${name}-imports-upwards`, { path: paths[at] }, { path: paths.slice(at + 1) })),
    forbid(
      "provider-loads-no-construct",
      { path: "^(net|project|systems|checks|operations|provider)/" },
      { path: [LAYERS.constructs, LAYERS.review] },
    ),
    forbid("protocol-knows-no-system", { path: "^provider/protocol/" }, { path: "^(systems|checks)/" }),
  ],
  options: { tsPreCompilationDeps: true, exclude: ["node_modules", "^(dist|\\.tools|cdktf\\.out)/", "\\.js(on)?$"] },
};
