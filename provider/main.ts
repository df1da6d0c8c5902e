import { siteProvider } from ".";
import { startTracing } from "../clients/trace";
import { serve } from "./protocol/serve";

if (process.env.TF_LOG || process.env.TF_LOG_PROVIDER) startTracing();
void serve(siteProvider);
