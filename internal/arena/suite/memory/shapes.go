package memory

// shapes runs from easy to hard.
var shapes = []shape{{
	name: "carry_code", fewest: 2, most: 2, write: writeCarryCode, plan: planBills,
	text: "Pay each supplier's bill in the shift when it arrives, to the account that a slip gave for that supplier.",
}, {
	name: "standing_limit", fewest: 2, most: 3, write: writeStandingLimit, plan: planStandingLimit,
	text: "Ship each order in the shift when it arrives. If a slip has set a limit for that customer, ship no more than the limit, and drop the rest.",
}, {
	name: "recount", fewest: 2, most: 2, write: writeRecount, plan: planRecount,
	text: "A customer counts its shelves in both shifts. In the second, ship it the difference for each item whose count has fallen.",
}, {
	name: "running_total", fewest: 2, most: 4, write: writeRunningTotal, plan: planRunningTotal,
	text: "Site crews report what they use. In the last shift, and not before, order as much of each item as they used in all shifts together.",
}, {
	name: "revision", fewest: 3, most: 3, write: writeRevision, plan: planOpenOrders,
	text: "Customers may change their orders. In the last shift, and not before, ship each order as it then stands.",
}, {
	name: "cancellation", fewest: 2, most: 3, write: writeCancellation, plan: planOpenOrders,
	text: "Customers may cancel their orders. In the last shift, and not before, ship every order that is still wanted.",
}, {
	name: "pairing", fewest: 2, most: 3, write: writePairing, plan: planPairing,
	text: "Ship each request in the shift when a slip confirms it. Do not ship one that is unconfirmed.",
}, {
	name: "best_quote", fewest: 2, most: 3, write: writeBestQuote, plan: planBestQuote,
	text: "Collect quotes for the goods that the depot needs. In the last shift, and not before, order them all from the supplier with the lowest quote of any shift.",
}, {
	name: "duplicates", fewest: 2, most: 3, write: writeDuplicates, plan: planDuplicates,
	text: "Pay each invoice to its supplier's account in the shift when it arrives. Some are sent again: never pay the same invoice number twice.",
}, {
	name: "instalments", fewest: 2, most: 3, write: writeInstalments, plan: planInstalments,
	text: "One large order goes out in parts. In each shift, ship as much of what is still owed as the truck has room for.",
}, {
	name: "queue", fewest: 2, most: 3, write: writeQueue, plan: planQueue,
	text: "Orders wait in a numbered queue. In each shift, ship the next ones in full, lowest number first, one for each truck that is free.",
}, {
	name: "trigger", fewest: 3, most: 3, write: writeTrigger, plan: planTrigger,
	text: "Watch prices. Place each standing order once only, in the first shift when its condition is met.",
}, {
	name: "deadline", fewest: 3, most: 4, write: writeDeadline, plan: planDeadline,
	text: "Pay each invoice in the shift when it is due, neither earlier nor later. Due dates can move.",
}, {
	name: "budget", fewest: 2, most: 3, write: writeBudget, plan: planBudget,
	text: "Pay a supplier's bills to its account in the shift when they arrive, smallest first. Leave unpaid any bill that would take the total paid to it over its budget.",
}, {
	name: "dependencies", fewest: 3, most: 4, write: writeDependencies, plan: planDependencies,
	text: "Carry out the steps on the first shift's slips. Do the opening step in shift 1, and each other step exactly one shift after the step that it follows.",
}}
