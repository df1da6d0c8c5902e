import { type Finding, error, warning } from "../findings";
import { isMirrored, mirrorEntries, releaseRepositories } from "../images";
import { BAD_RELEASES, DEFAULT_RELEASE, WITHDRAWN_RELEASES, isAtLeast } from "../release";
import type { Topology } from "../topology";

export function* releaseRules(topology: Topology): Generator<Finding> {
  const { release } = topology.site;
  const reason = BAD_RELEASES.get(release);
  if (reason)
    yield error(
      "bad-release",
      "release",
      `${release} cannot bootstrap: ${reason}.`,
      "Pick another build, or add bad-release to skipChecks.",
    );
  if (WITHDRAWN_RELEASES.includes(release))
    yield warning(
      "withdrawn-release",
      "release",
      `${release} has a fault in CRI-O, for which OKD blocks updates to it.`,
      `Prefer ${DEFAULT_RELEASE}.`,
    );
  if (!isAtLeast(release, 4, 15))
    yield warning(
      "old-release",
      "release",
      `${release} is older than 4.15, the first that this library was written for.`,
      "Prefer a current release.",
    );
  if (release.startsWith("4.16."))
    yield warning(
      "old-release",
      "release",
      `${release} was published only as an upgrade step.`,
      "Install 4.17 or later.",
    );
  yield* mirrorCoverageRules(topology);
}

function* mirrorCoverageRules(topology: Topology): Generator<Finding> {
  const { release, installConfig } = topology.site;
  const entries = mirrorEntries(topology).filter(({ mirrors }) => mirrors.length > 0);
  const repositories = releaseRepositories(release);
  const missed = [repositories.release, repositories.content].filter((each) => !isMirrored(each, entries));
  if (entries.length === 0 || missed.length === 0) return;
  const override = ["imageDigestSources", "imageContentSources"].find((key) => installConfig[key]);
  yield warning(
    "mirror-misses-release",
    override ? `installConfig.${override}` : "imageDigestSources",
    `has no source that covers ${missed.join(" or ")}, so the nodes pull those images of ${release} from the Internet.`,
    `Mirror ${missed.length > 1 ? "both repositories, and add an entry for each" : "that repository, and add an entry for it"}.`,
  );
}
