package cpu

import "github.com/weft/weft/internal/device"

func (d *Device) planMatMul(t *device.Task) (step, error) {
	return d.planReduction(device.ProductAsReduction(t)), nil
}
func (d *Device) planConv(t *device.Task) (step, error) { panic("conv") }
