import { startTracing } from "../net/trace";
import { makeStatePrivate } from "../project/stacks";
import { siteProvider } from ".";
import { serve } from "./protocol/serve";

if (process.env.TF_LOG || process.env.TF_LOG_PROVIDER) startTracing();
// The provider runs in the stack's folder, also under `cdktf deploy`, which leaves the state readable by everyone.
makeStatePrivate(process.cwd());
void serve(siteProvider);
