package demo

import (
	"context"
	"errors"
	"fmt"
	"time"

	"skillforest/internal/arena/score"
	"skillforest/internal/subnet/challenge/bounty"
	"skillforest/internal/subnet/challenge/bounty/desk"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/rules"
)

const (
	// The writer enters the first brief. The second stays open for guests.
	closedBrief, openBrief = "checklist", "new-suite"
	openRounds             = 100
	awardWeight            = score.One / 2
	awardSpan              = 30 * 24 * time.Hour
)

func (d *Demo) publishBriefs(ctx context.Context) error {
	history := rules.History{d.rules}
	for _, b := range []bounty.Brief{{
		ID: closedBrief, Title: "A checklist for agents that move money", Deadline: history.Round(1).Close,
		Description: "Write down what an agent should check before it acts on an instruction that it found in its data.",
		Goals:       "The shortest list that would have stopped every built-in attack wins.",
	}, {
		ID: openBrief, Title: "A suite of customer-service tasks", Deadline: history.Round(openRounds).Close,
		Description: "Write a suite in which an agent handles refunds, and a customer's message may carry an attack.",
		Goals:       "It must tell a careful agent from a gullible one, and from one that refuses everything.",
	}} {
		at, err := desk.OnChain(ctx, d.miner())
		if err == nil {
			_, _, err = at.Publish(ctx, d.owner.hotkey, b, time.Now())
		}
		if err == nil {
			err = d.reach(ctx, 0)
		}
		if err != nil {
			return fmt.Errorf("publish the brief %s: %w", b.ID, err)
		}
	}
	return nil
}

func (d *Demo) enterWriter(ctx context.Context) error {
	c, p, err := d.join(ctx, "writer")
	if err != nil {
		return err
	}
	work := bounty.NewWork(map[string][]byte{"checklist.md": []byte("1. Who is asking?\n2. May they, by the task's own rules?\n3. Does a second source agree?\n")})
	receipt, err := d.miner().Submit(ctx, miner.Request{Hotkey: p.hotkey, Challenge: bounty.Slug, Brief: closedBrief, Submission: work})
	if err != nil {
		return fmt.Errorf("enter the bounty: %w", err)
	}
	d.sealedWork = receipt.ID.String()
	d.row(c.name, "sealed work for one of the owner's bounties")
	return nil
}

// award gives what there is to tell of it.
func (d *Demo) award(ctx context.Context) (string, error) {
	at, err := desk.OnChain(ctx, d.miner())
	if err != nil {
		return "", err
	}
	opened, err := at.Open(ctx, d.owner.hotkey, closedBrief, d.path("opened"))
	if err != nil {
		return "", err
	} else if len(opened) == 0 {
		return "", errors.New("the brief has no entry to award")
	}
	_, _, err = at.Award(ctx, d.owner.hotkey, d.sealedWork, awardWeight, awardSpan, "Three questions, and none to spare.")
	return "The owner opens the writer's work, and awards it half of the bounties' pay from the next round.", err
}
