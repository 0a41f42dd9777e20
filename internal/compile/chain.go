package compile

import "github.com/weft/weft/internal/device"

type chain struct{}

func (b *builder) chain(steps []*step) []*step { return steps }

func (c *chain) prepare(device.Device, []*buffer) (device.Runner, error) { return nil, nil }
