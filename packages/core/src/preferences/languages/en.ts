export const en = {
  channels: { email: "Email", sms: "SMS", push: "Push", inbox: "In the app" },

  // The matrix's notes.
  offByDefault: "Off unless you turn it on.",
  offByBroaderChoice: "Off because you unsubscribed.",
  partly: "Some of these are turned off.",
  required: "Always sent.",
  requiredStillSent: "Essential messages are still sent.",
  suppressed: "Not sent, because delivery to you is blocked after a failure or a request to stop.",
  noAddress: "Not set up for you.",

  // The unsubscribe page.
  title: "Your subscriptions",
  intro: "Choose what you receive, and how. Each change is saved at once.",
  others: "Other subscriptions",
  subscribed: "Subscribed",
  unsubscribed: "Unsubscribed",
  notSent: "Not being sent",
  unsubscribe: "Unsubscribe",
  subscribe: "Subscribe",
  subscribeAgain: "Subscribe again",
  alsoCovers: "This also covers: {names}.",
  alwaysSent: "Unsubscribing does not stop: {names}.",
  stopTitle: "Stop messages",
  stopText: "Covers all the subscriptions on this page, and any promotional messages that are added later.",
  stopEverything: "Stop everything",
  stopChannel: "{channel}: stop all",
  resumeEverything: "Undo “Stop everything”",
  resumeChannel: "{channel}: resume",
  footer: "Messages that are not listed here are not affected by this page.",
  saved: "Your choice is saved.",
  brokenTitle: "This link does not work",
  brokenText: "It may have been cut short. Open it again from the message, or copy all of it.",
  downTitle: "This page is not available right now",
  downText: "If you were changing something, it may not have been saved. Please try again in a few minutes.",
  tryAgain: "Try again",

  // The link that is added to a promotional email with none.
  emailFooter: "Unsubscribe from these emails",
};
