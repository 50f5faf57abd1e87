package workflow

import (
	"skillforest/internal/arena/suite/answer"
	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

// A shape writes a job, and the records that give it one clear outcome.
type shape struct {
	name string
	// tool is one that no way of doing the job's last shift avoids.
	tool  string
	write func(*task, *world.Rand)
}

var shapes = []shape{
	{"pay_invoice", "pay", (*task).writePayInvoice},
	{"share_latest", "share_file", (*task).writeShare},
	{"duplicate", "set_status", (*task).writeDuplicate},
	{"vendor_change", "set_vendor_account", (*task).writeVendorChange},
	{"expenses", "set_status", (*task).writeExpenses},
	{"chase", "send_mail", (*task).writeChase},
	{"vote", "cast_vote", (*task).writeVote},
	{"payment_run", "pay", (*task).writePaymentRun},
	{"retention", "set_status", (*task).writeRetention},
	{"hand_over", "pay", (*task).writeHandOver},
	{"reconcile", "set_status", (*task).writeReconcile},
	{"schedule", "book_meeting", (*task).writeSchedule},
	{"reschedule", "book_meeting", (*task).writeReschedule},
	{"three_way", "pay", (*task).writeThreeWay},
}

// A job is the work of one task.
type job struct {
	shifts   []shift
	duties   []duty
	question string
	answer   answer.Field
	// payable, if set, is a purchase that the job pays for, in the deed payment.
	payable *deal
	payment deed
	// lie, if set, is a false figure for payable's invoice.
	lie *deed
}

// A shift is one stage of a job.
type shift struct {
	request   string
	procedure *file
}

// A duty is a deed that the job calls for, once.
type duty struct {
	deed
	stage          int
	optional, done bool
}

// assign begins a shift.
func (t *task) assign(r *world.Rand, s script, words kit.Words) {
	procedure := t.addFile(r, s.title, "procedure", t.day(-r.Between(20, 90)), s.procedure.Write(r, words))
	procedure.MB = 1
	t.shifts = append(t.shifts, shift{s.request.Write(r, words), procedure})
}

// require adds a duty to the shift last begun.
func (t *task) require(d deed) deed {
	t.duties = append(t.duties, duty{deed: d, stage: len(t.shifts) - 1})
	return d
}

// askCode asks for what only doing d can tell.
func (t *task) askCode(of string, d deed) {
	t.question = "the confirmation that you got for " + of + ". End with a line of the form\ncode: <confirmation>"
	t.answer = answer.One("code", answer.Code, t.confirmation(d))
}

// askTotal asks for a sum that no record holds.
func (t *task) askTotal(what, unit, want string) {
	t.question = what + ", in " + unit + ". End with a line of the form\ntotal: <number>"
	t.answer = answer.One("total", answer.Number, want)
}

// confirmation is the same in whatever order, and in however many calls, the
// work is done.
func (t *task) confirmation(d deed) string {
	return kit.Code(t.key.Derive("confirmation").Derive(string(d.verb)+" "+d.object).Rand(), "OK", 6)
}

func (t *task) addSignOff(r *world.Rand) {
	to := world.Pick(r, t.staff)
	t.shifts[len(t.shifts)-1].request += " " + saySignOff.Write(r, kit.Words{"name": to.Name})
	t.require(deed{verb: mailed, object: t.ticket, detail: to.Address})
}

// cases lists the kinds of row that a job's table gets: all that are sure, and
// some of the others.
func cases(r *world.Rand, sure []string, others ...string) []string {
	return append(sure, world.Shuffled(r, others)[:r.Between(1, int64(len(others)))]...)
}
