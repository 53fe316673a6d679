import { expect, test } from "vitest";
import { type ImportOptions, readRecipientRows } from "./recipients.ts";
import { all, SAVINGS, saved } from "./test-support.ts";

const read = (content: string | Buffer, options?: ImportOptions) =>
  all(readRecipientRows(saved("contacts.csv", content), () => {}, options));

const jo = { id: "41", name: "Jo 't Hart", email: "jo@example.com", phone: "+12025550143" };

test.each<[string, string, ImportOptions, object?]>([
  [
    "Google",
    `First Name,Middle Name,Last Name,Nickname,Labels,E-mail 1 - Label,E-mail 1 - Value,Phone 1 - Label,Phone 1 - Value
Jo,,'t Hart,41,* myContacts,* Home,jo@example.com ::: jo@example.org,Mobile,+1 202-555-0143`,
    { map: { id: "nickname" } },
  ],
  [
    "HubSpot",
    `"Record ID","First Name","Last Name","Email","Phone Number","Lead Status","Unsubscribed from all email"
"41","Jo","'t Hart","jo@example.com","(202) 555-0143","Open","true"`,
    { region: "US" },
    { declines: ["email"] },
  ],
  [
    "Mailchimp",
    `"Email Address","First Name","Last Name","Phone Number",OPTIN_TIME,OPTIN_IP,TIMEZONE,CC,LEID,EUID
jo@example.com,Jo,'t Hart,+12025550143,"2026-05-01 08:00:00",192.0.2.1,america/new_york,us,41,0c1d`,
    { map: { id: "Email Address" } },
    { recipient: { ...jo, id: jo.email, timeZone: "America/New_York" } },
  ],
  [
    "Shopify",
    `Customer ID,First Name,Last Name,Email,Accepts Email Marketing,Default Address Phone,Phone,Accepts SMS Marketing
'41,Jo,'t Hart,jo@example.com,yes,'+12025550100,'+12025550143,no`,
    {},
    { declines: ["sms"], accepts: ["email"] },
  ],
  [
    "Outlook",
    `First Name,Last Name,Account,E-mail Address,E-mail Display Name,E-mail 2 Address,Business Phone,Mobile Phone,Primary Phone
Jo,'t Hart,41,jo@example.com,Jo (jo@example.com),,202 555 0100,202.555.0143,`,
    { map: { id: "Account" }, region: "US" },
  ],
  [
    "Salesforce",
    `Id,AccountId,FirstName,LastName,Phone,MobilePhone,Email,HasOptedOutOfEmail,DoNotCall
41,9,Jo,'t Hart,(202) 555-0100,(202) 555-0143,jo@example.com,0,1`,
    { region: "US" },
    { accepts: ["email"] },
  ],
  [
    "Klaviyo",
    `Email,Klaviyo ID,First Name,Last Name,Phone Number,Email Marketing Consent,Email Marketing Consent Timestamp,SMS Marketing Consent
jo@example.com,41,Jo,'t Hart,+12025550143,UNSUBSCRIBED,2026-05-01 08:00:00,NEVER_SUBSCRIBED`,
    {},
    { declines: ["email", "sms"] },
  ],
  [
    "Brevo, saved again by a German Excel",
    `CONTACT ID;EMAIL;LASTNAME;FIRSTNAME;SMS;EMAIL_BLACKLISTED;SMS_BLACKLISTED;;
41;jo@example.com;'t Hart;Jo;12025550143;FALSCH;WAHR;;`,
    { region: "US" },
    { declines: ["sms"], accepts: ["email"] },
  ],
])("an export with the headings of %s is read", async (_, text, options, more) => {
  for (const [, save] of SAVINGS)
    expect(await read(save(text), options)).toEqual([{ line: 2, recipient: jo, ...more }]);
});

test.each<[string, ImportOptions, RegExp]>([
  ["Email,Account ID,LEID", {}, /no "id" column; the headings are "Email", "Account ID", "LEID".*--map "id=HEADING"/s],
  ["Email,Klaviyo ID,External ID", {}, /"Klaviyo ID" and "External ID" each give id.*--map "id=Klaviyo ID"/s],
  ["Email,Account", { map: { id: "Acount" } }, /no column "Acount"; the headings are "Email", "Account"/],
  ['{"id":"a"}', { map: { id: "Account" } }, /is JSON, and --map names only/],
])("no id is guessed from %s", async (text, options, message) => {
  await expect(read(text, options)).rejects.toThrow(message);
});

test.each<[string, ImportOptions["region"], string | RegExp]>([
  ["(202) 555-0143", undefined, /with a country code.*--region/],
  ["07700 900123", "GB", "+447700900123"],
  ["447700900123", "GB", "+447700900123"],
  ["0044 7700 900123", "US", "+447700900123"],
  ["447700900123", "DE", /has no "\+"/],
  ["2025550143.0", "US", "+12025550143"],
  ["555", "US", /has no "\+"/],
  ["4,477E+11", "GB", /spreadsheet rounded/],
])("the phone %s in the region %s gives %s, and its row is kept", async (phone, region, result) => {
  const recipient = { id: "a", email: jo.email };
  expect(await read(`id;email;phone\na;${jo.email};${phone}`, { region })).toEqual([
    typeof result === "string"
      ? { line: 2, recipient: { ...recipient, phone: result } }
      : { line: 2, recipient, badFields: [expect.stringMatching(result)] },
  ]);
});

test("an id that was saved as a decimal number is reported", async () => {
  expect(await read("id,email\n41.0,jo@example.com")).toEqual([
    { line: 2, problem: expect.stringMatching(/^id: "41.0"/) },
  ]);
});

test("a phone stands in for an empty mobile, unless --map names the column", async () => {
  const text = `id,Mobile,Phone\na,,${jo.phone}`;
  expect(await read(text)).toEqual([{ line: 2, recipient: { id: "a", phone: jo.phone } }]);
  expect(await read(text, { map: { phone: "Mobile" } })).toEqual([{ line: 2, recipient: { id: "a" } }]);
});
