import { App } from "cdktf";
import { SiteError } from "./model/errors";
import { readSiteFile } from "./model/site/file";
import { stackName } from "./model/stack-name";
import { OkdSiteStack } from "./stacks/okd-site-stack";

try {
  const app = new App();
  new OkdSiteStack(app, stackName(), readSiteFile());
  app.synth();
} catch (error) {
  if (!(error instanceof SiteError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
