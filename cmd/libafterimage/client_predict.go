package main

// #include "bridge.h"
import "C"

import (
	"unsafe"

	core "github.com/afterimage/afterimage/internal/client"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/schema"
)

// prediction is what the game has asked for. It outlasts the client that stands in during a join.
type prediction struct {
	step C.afterimage_step_function
	user unsafe.Pointer
	// predicted has each type that is predicted, with the other players' entities that are.
	predicted map[*recordType]map[uint64]bool
	stepping  bool
}

func (c *client) mustStep() {
	if !c.stepping {
		fail(C.AFTERIMAGE_OUT_OF_ORDER, "this works only within the step function")
	}
}

func (c *client) mustNotStep() {
	if c.stepping {
		fail(C.AFTERIMAGE_OUT_OF_ORDER, "this cannot be done while the step function runs")
	}
}

func (c *client) resumePredicting() {
	if c.predicted != nil {
		c.core.Predict(c.runStep, nil)
	}
	for t, others := range c.predicted {
		c.predict(t, others)
	}
}

func (c *client) predict(t *recordType, others map[uint64]bool) {
	set := c.core.View(t.entity).StartPredicting()
	set.Filter = nil
	if len(others) > 0 {
		set.Filter = func(id uint64, _ unsafe.Pointer) bool { return others[id] }
	}
}

// runStep lets go of the client, so that the game's function can call the library.
func (c *client) runStep(step clock.Step) {
	function, user := c.step, c.user
	c.stepping = true
	c.mu.Unlock()
	C.bridge_step(function, user, c.handle, stepOf(step))
	c.mu.Lock()
	c.stepping = false
}

//export afterimage_client_set_step
func afterimage_client_set_step(handle C.afterimage_client, step C.afterimage_step_function, user unsafe.Pointer) C.afterimage_status {
	return useClient(handle, func(c *client) {
		if step == nil {
			fail(C.AFTERIMAGE_INVALID, "the step function is NULL")
		}
		c.step, c.user = step, user
	})
}

//export afterimage_client_predict
func afterimage_client_predict(handle C.afterimage_client, index C.afterimage_type, ids C.const_ids, count C.size_t) C.afterimage_status {
	return useClient(handle, func(c *client) {
		c.mustNotStep()
		t, others := c.find(index, C.AFTERIMAGE_ENTITY_TYPE), map[uint64]bool{}
		for _, id := range idsOf(ids, count) {
			others[id] = true
		}
		switch by := t.entity.Type.Prediction; {
		case by == schema.PredictedByNone:
			fail(C.AFTERIMAGE_INVALID, "to predict %s, give it a prediction in its description", t.Name)
		case by == schema.PredictedByOwner && len(others) > 0:
			fail(C.AFTERIMAGE_INVALID, "only its owner may predict a %s", t.Name)
		case c.step == nil:
			fail(C.AFTERIMAGE_OUT_OF_ORDER, "set the step function first")
		case c.predicted == nil:
			c.predicted = map[*recordType]map[uint64]bool{}
			c.resumePredicting()
		}
		c.predicted[t] = others
		c.predict(t, others)
	})
}

//export afterimage_client_inputs
func afterimage_client_inputs(handle C.afterimage_client, index C.afterimage_type, size C.size_t, out *C.afterimage_inputs) C.afterimage_status {
	return useClient(handle, func(c *client) {
		t := c.find(index, C.AFTERIMAGE_INPUT_TYPE).sized(size)
		c.mustStep()
		about, record := allocate[C.afterimage_input](&c.memory, 1), c.memory.Alloc(t.Size)
		about[0].view_time = C.double(c.RenderTime())
		t.Store(record, c.core.Outbox(t.input).InStep(), &c.memory)
		resultAt(out, "inputs").set(C.afterimage_inputs{count: 1, about: &about[0], records: record})
	})
}

//export afterimage_client_spawn_by
func afterimage_client_spawn_by(
	handle C.afterimage_client, index C.afterimage_type, by C.afterimage_entity, record C.const_records, size C.size_t, id *C.afterimage_entity,
) C.afterimage_status {
	return useClient(handle, func(c *client) {
		t, out := c.entityType(index, size), resultAt(id, "id")
		given, source := t.checked(record, 1), c.inStep(by)
		out.set(C.afterimage_entity(c.core.View(t.entity).SpawnBy(source, func(value unsafe.Pointer) { t.Load(value, given) })))
	})
}

// inStep checks that a step is running, and that the client has an entity.
func (c *client) inStep(id C.afterimage_entity) uint64 {
	c.mustStep()
	if c.core.Interpolator().Find(uint64(id)) == nil {
		fail(C.AFTERIMAGE_STALE, "entity %d is not in view", id)
	}
	return uint64(id)
}

func useInStep(handle C.afterimage_client, id C.afterimage_entity, change func(core.Scope, uint64)) status {
	return useClient(handle, func(c *client) { change(c.core.Scope(), c.inStep(id)) })
}

//export afterimage_client_destroy
func afterimage_client_destroy(handle C.afterimage_client, id C.afterimage_entity) C.afterimage_status {
	return useInStep(handle, id, core.Scope.Destroy)
}

//export afterimage_client_teleport
func afterimage_client_teleport(handle C.afterimage_client, id C.afterimage_entity) C.afterimage_status {
	return useInStep(handle, id, core.Scope.Teleport)
}

//export afterimage_client_sleep
func afterimage_client_sleep(handle C.afterimage_client, id C.afterimage_entity) C.afterimage_status {
	return useInStep(handle, id, core.Scope.Sleep)
}

//export afterimage_client_attach
func afterimage_client_attach(handle C.afterimage_client, child, parent C.afterimage_entity) C.afterimage_status {
	return useClient(handle, func(c *client) {
		if parent == 0 {
			c.core.Scope().Detach(c.inStep(child))
		} else {
			check(c.core.Scope().Attach(c.inStep(child), c.inStep(parent)), C.AFTERIMAGE_INVALID)
		}
	})
}
