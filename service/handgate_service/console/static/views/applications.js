import { call, get, path } from "../api.js";
import { ask, confirm, field, nameField, reveal } from "../dialogs.js";
import { button, el, facts, fill, muted, named, pill, row, section, table } from "../dom.js";
import { CREDENTIALS, percent } from "../format.js";
import { missRate, verification } from "../rates.js";

const POLICIES = { two_factor: "Badge or PIN, and hand", hand_alone: "Hand alone" };

function odds(report) {
  const refused = report.expected.map((rates) => [CREDENTIALS[rates.credential], row(rates.fnir === null ? "Unknown how many right tries are refused" : `${missRate(rates)} of right tries refused`, verification(rates))]);
  return [
    el(report.policy === "hand_alone" ? "p.warn" : "p", report.description),
    facts({
      "A stranger": `gets in on ${percent(report.rate)} of tries`,
      "If they go on": `${percent(report.first_hour_odds)} in the first hour (${report.first_hour_tries} tries), then ${percent(report.later_hour_odds)} an hour`,
      "A watcher": `who copies a signature perfectly gets in on about ${percent(report.watcher_rate)} of tries, and ${percent(report.watcher_first_hour_odds)} in the first hour`,
      ...Object.fromEntries(refused),
    }),
  ];
}

function policyField(reports, chosen) {
  const explanation = el("div.inset.stack.small", { ariaLive: "polite" });
  const choices = reports.map((report) => {
    const [checked, onchange] = [report.policy === chosen, () => fill(explanation, odds(report))];
    if (checked) onchange();
    return el("label.choice", el("input", { type: "radio", name: "policy", value: report.policy, checked, onchange }), POLICIES[report.policy]);
  });
  return el("fieldset.field", el("legend", el("strong", "People log in with")), choices, explanation);
}

function revealSecret(application, issuer) {
  const { name, client_id, client_secret } = application;
  const explanation = `Give these to its OpenID Connect client, with PKCE turned on.${client_secret ? " The secret is shown only now." : ""}`;
  return reveal(named(name), explanation, { Issuer: issuer, "Client id": client_id, ...(client_secret && { "Client secret": client_secret }) });
}

/** Without `existing`, it adds one. */
async function edit(existing) {
  const { name, redirect_uris = [], home_url, policy = "two_factor" } = existing ?? {};
  const fields = [
    nameField("Name", "name", null, name),
    field("Redirect addresses", el("textarea", { name: "redirects", required: true, rows: 2, value: redirect_uris.join("\n") }), "One a line. Each is matched exactly."),
    field("Home address", el("input", { name: "home", type: "url", value: home_url ?? "" }), "Optional. It gives the application a button on each kiosk."),
    policyField(await get("/login-policies"), policy),
    !existing && el("label.choice", el("input", { type: "checkbox", name: "public" }), "It can't keep a secret (a native or in-browser program)"),
  ];
  return ask(existing ? ["Edit ", named(name)] : "Add an application", fields, "Save", (given) => {
    const settings = {
      name: given.name,
      redirect_uris: given.redirects.split(/\s+/).filter(Boolean),
      home_url: given.home || null,
      policy: given.policy,
      public: existing?.public ?? "public" in given,
    };
    return existing ? call("PUT", path`/applications/${existing.client_id}`, settings) : call("POST", "/applications", settings);
  });
}

function remove({ name, client_id }) {
  return confirm(["Remove ", named(name), "?"], "Nobody can log in to it by hand any more.", "Remove", () => call("DELETE", path`/applications/${client_id}`));
}

export async function applications(refresh) {
  const [all, { issuer }] = await Promise.all(["/applications", "/.well-known/openid-configuration"].map(get));
  const add = async () => {
    const made = await edit();
    if (made) await revealSecret(made, issuer);
  };
  const renew = async ({ name, client_id }) => {
    const made = await confirm(["New secret for ", named(name), "?"], "Logins fail until it has the new one.", "Replace secret", () => call("POST", path`/applications/${client_id}/secret`));
    if (made) await revealSecret(made, issuer);
  };
  const action = (label, work, application, style) => button(label, () => work(application).then(refresh), style, application.name);
  const columns = {
    Application: (each) => el("div", el("strong", named(each.name)), el("p.muted.small", el("code", each.client_id))),
    "Login with": (each) => pill(POLICIES[each.policy], each.policy === "hand_alone" ? "warn" : "good"),
    "Redirects to": (each) => el("div.small", each.redirect_uris.map((address) => el("p", address)), each.public && muted("It has no secret.")),
    Actions: (each) => row(action("Edit", edit, each), !each.public && action("New secret", renew, each), action("Remove", remove, each, ".danger")),
  };
  return section(
    "h1",
    "Applications",
    ["They log people in through OpenID Connect. The issuer is ", el("code", issuer), "."],
    button("Add an application", () => add().then(refresh), ".primary"),
    table(all, columns, "There is no application yet."),
  );
}
