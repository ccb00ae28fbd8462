// A real OpenID provider on loopback. Usage: node oidc_provider.mjs PORT CALLBACK
// It signs in whoever's claims stand in the browser's cookie `account`, as JSON in base64url.

import { createServer } from "node:http";
import Provider from "oidc-provider";

const [port, callback] = process.argv.slice(2);
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "footnote", client_secret: "the-clients-secret", redirect_uris: [callback] }],
  claims: { openid: ["sub", "acct"], email: ["email", "email_verified", "xms_edov"] },
  features: { devInteractions: { enabled: false } },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...JSON.parse(Buffer.from(sub, "base64url")) }) }),
});
const serve = provider.callback();

createServer(async (request, response) => {
  if (!request.url.startsWith("/interaction/")) return serve(request, response);
  const accountId = request.headers.cookie.match(/\baccount=([\w-]+)/)?.[1];
  if (!accountId) return provider.interactionFinished(request, response, { error: "access_denied" });
  const grant = new provider.Grant({ accountId, clientId: "footnote" });
  grant.addOIDCScope("openid email");
  const consent = { grantId: await grant.save() };
  return provider.interactionFinished(request, response, { login: { accountId }, consent });
}).listen(port, "127.0.0.1");
