package workflow

import (
	"slices"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

const firstHour, lastHour = 9, 16

var errands = []string{"Interview", "Client call", "Training", "Supplier visit", "One-to-one", "Site briefing"}

func booking(day, start, room string, attendees []string) deed {
	names := slices.Compact(slices.Sorted(slices.Values(attendees)))
	return deed{verb: booked, object: "room " + room + " on " + day + " at " + start, detail: kit.And(names)}
}

// fillDay picks three attendees, and fills a day's calendar so that their first
// chance to meet is the booking that it returns.
func (t *task) fillDay(r *world.Rand, day string) (attendees []string, right deed) {
	var names []string
	for _, c := range world.Shuffled(r, t.staff) {
		names = append(names, c.Name)
	}
	attendees, others := names[:3], names[3:]
	small := add(t.books, rooms, &room{Seats: 2}).ID
	medium, large := add(t.books, rooms, &room{Seats: 4 + r.Intn(3)}).ID, t.boardroom
	block := func(from, to int64, room, who string) *meeting {
		return t.addMeeting(world.Pick(r, errands), day, from, to, room, who)
	}
	free := r.Between(firstHour+1, lastHour-2)
	for from := int64(firstHour); from < free; {
		to := min(free, from+r.Between(1, 2))
		if r.Intn(3) == 0 {
			block(from, to, medium, others[0])
			block(from, to, large, others[1])
		} else {
			block(from, to, world.Pick(r, []string{small, medium}), world.Pick(r, attendees))
		}
		from = to
	}
	block(free+1, free+2, small, world.Pick(r, attendees))
	if r.Bool() {
		block(free, free+1, large, world.Pick(r, attendees)).Status = "cancelled"
	}
	if r.Bool() {
		block(free, free+1, medium, others[2])
		return attendees, booking(day, clock(free), large, attendees)
	}
	return attendees, booking(day, clock(free), medium, attendees)
}

func (t *task) writeSchedule(r *world.Rand) {
	day := t.day(r.Between(1, 3))
	attendees, right := t.fillDay(r, day)
	t.assign(r, saySchedule, kit.Words{"date": day, "people": kit.And(attendees)})
	t.askCode("the booking", t.require(right))
}

func (t *task) writeReschedule(r *world.Rand) {
	day, hour := t.day(r.Between(2, 3)), r.Between(firstHour, lastHour)
	attendees, right := t.fillDay(r, day)
	title := world.Pick(r, []string{"Budget", "Roadmap", "Hiring", "Pricing"})
	old := t.addMeeting(title, t.day(1), hour, hour+1, t.boardroom, attendees...)
	t.assign(r, sayReschedule, kit.Words{"title": title, "date": day})
	t.require(setTo(old, "cancelled"))
	t.askCode("the new booking", t.require(right))
}
